using System;
using System.Collections.Generic;

namespace Kinesic.Core
{
    /// <summary>Plays a character's lines one after another, sound, motion and events by one clock.</summary>
    public sealed class Player
    {
        const double LeadS = 0.1, LiveLeadS = 0.25, FullPieceS = 0.19, PromptS = 0.075, NearlyOverS = 0.3;
        const double ReportS = 0.25, StarvedReportS = 0.05, YieldS = 0.5, FrameS = 1.0 / Humanoid.Fps;

        enum Happening { Started, Word, Gesture, Ended, Error, Warning }

        readonly List<Line> lines = new List<Line>();
        readonly Queue<(Happening What, Line Line, string Code, string Text)> events =
            new Queue<(Happening, Line, string, string)>();
        readonly SmoothClock clock = new SmoothClock();
        readonly Fader fader = new Fader();
        SmoothClock hostClock;
        int nextWord, nextCue;
        double sinceReportS, changedFromS = double.PositiveInfinity, changedToS = double.NegativeInfinity;
        (Line Line, bool Paused) reported;

        /// <summary>Events fire only within <see cref="Advance"/>, and handlers may make any request.</summary>
        public event Action<Line> LineStarted, LineEnded;
        public event Action<Line, string> Word, Gesture;

        /// <summary>The code and the message.</summary>
        public event Action<string, string> Error;
        public event Action<string> Warning;

        public bool Paused { get; set; }
        public float FadeInS { get; set; } = 0.25f;
        public float FadeOutS { get; set; } = 0.5f;

        /// <summary>How long after the audio clock a sample is heard.</summary>
        public double LatencyS { get; set; }

        /// <summary>How far ahead of the audio clock the sound can no longer be changed.</summary>
        public double CommittedS { get; set; } = 0.045;

        /// <summary>The player's clock, on which audio is rendered and the audio clock is given.</summary>
        public double NowS => clock.NowS;

        /// <summary>The line being heard, or about to be.</summary>
        public Line Current => lines.Count > 0 ? lines[0] : null;

        /// <summary>55 local rotations in glTF's space, overwritten by each advance.</summary>
        public Quat[] Pose => fader.Pose;

        /// <summary>The fade: 0 leaves the game's animation alone.</summary>
        public float Weight => fader.Weight;

        public bool HasAudio
        {
            get
            {
                foreach (Line line in lines)
                    if (line.IsVoiced) return true;
                return false;
            }
        }

        internal Action<Line, double, bool> Report;
        internal IReadOnlyList<Line> Lines => lines;

        /// <summary>Once a rendered frame.</summary>
        /// <param name="audioClockS">How far the sound card has got, or null if nothing is playing.</param>
        public void Advance(double elapsedS, double? audioClockS = null)
        {
            double playedS = Paused ? 0 : elapsedS;
            if (!Paused) clock.Advance(elapsedS, audioClockS);
            for (int i = 0; i < lines.Count; i++) Plan(lines[i], i > 0 ? lines[i - 1] : null, playedS);
            while (!Paused && Current is Line line && !Play(line, playedS)) End(line);
            ReportClock(elapsedS);
            Line shown = Current is { HasFrames: true } ? Current : null;
            fader.Advance((float)playedS, shown, lines.Count > 1 ? lines[1] : null, FadeInS, FadeOutS);
            Dispatch();
        }

        /// <summary>The mono sound from a time on the player's clock.</summary>
        public void Render(double fromS, int sampleRate, Span<float> output)
        {
            output.Clear();
            foreach (Line line in lines)
                if (line.IsVoiced) Voice.Add(line, fromS, sampleRate, output);
        }

        /// <summary>The stretch of sound that has changed since the last call, for those who render ahead.</summary>
        public bool TakeAudioChange(out double fromS, out double toS)
        {
            (fromS, toS) = (changedFromS, changedToS);
            (changedFromS, changedToS) = (double.PositiveInfinity, double.NegativeInfinity);
            return fromS < toS;
        }

        /// <summary>Ends every line on the spot, and fires the events that are due.</summary>
        public void Stop()
        {
            while (Current is Line line) Cut(line, EndReason.Interrupted, atOnce: true);
            fader.Advance(0, null, null, 0, 0);
            Dispatch();
        }

        internal void Add(Line line)
        {
            if (line.Follows == null)
                foreach (Line earlier in lines.ToArray())
                    // The daemon's clock may be a little ahead of what is heard, which must not clip a last syllable.
                    if (!earlier.IsClip && !(earlier.IsComplete && earlier.EndS - earlier.PositionS < NearlyOverS))
                        Cut(earlier, earlier.IsReleased ? EndReason.Finished : EndReason.Interrupted, atOnce: false);
            lines.Add(line);
        }

        /// <summary>Ends a line early. Unless <c>atOnce</c>, sound that is under way fades as soon as it can.</summary>
        internal void Cut(Line line, EndReason reason, bool atOnce, double? playedS = null)
        {
            if (line.HasEnded) return;
            if (!line.IsCut) line.Reason = reason;
            Schedule schedule = line.Schedule;
            double soonestS = schedule.PositionAt(NowS + CommittedS);
            if (line.IsVoiced)
                AudioChanged(NowS, schedule.IsWaiting ? NowS + CommittedS : schedule.OriginS + line.EndS);
            line.IsCut = line.IsComplete = true;
            if (atOnce || Paused || !line.IsVoiced || schedule.IsWaiting || soonestS <= schedule.ResumeS) End(line);
            else line.EndS = Math.Min(line.EndS, Math.Max(soonestS, playedS ?? 0));
        }

        internal void RaiseError(string code, string message) => events.Enqueue((Happening.Error, null, code, message));

        internal void RaiseWarning(string message) => events.Enqueue((Happening.Warning, null, null, message));

        /// <summary>Decides when a line starts, or goes on after its frames came late.</summary>
        void Plan(Line line, Line previous, double elapsedS)
        {
            Schedule schedule = line.Schedule;
            double soonestS = NowS + CommittedS, knownEndS = schedule.KnownEndS;
            schedule.KnownEndS = line.EndS;
            if (line.IsHosted) return;
            if (!schedule.IsWaiting && line.EndS > knownEndS)
            {
                if (schedule.OriginS + knownEndS < (line.IsVoiced ? soonestS : NowS)) schedule.HoldAt(knownEndS);
                else if (line.IsVoiced)
                    AudioChanged(schedule.OriginS + knownEndS - Voice.ReachS, schedule.OriginS + line.EndS);
            }
            double inHandS = line.EndS - schedule.ResumeS;
            if (!schedule.IsWaiting || (inHandS <= 0 && !line.IsComplete)) return;
            if (previous != null && (previous.IsHosted || !previous.IsComplete || previous.Schedule.IsWaiting)) return;

            double freeS = previous == null ? double.NegativeInfinity : previous.Schedule.OriginS + previous.EndS;
            if (line.IsClip) schedule.Start(Math.Max(NowS - LatencyS, freeS));
            else if (line.Follows != null && line.Follows == previous?.Name
                && freeS >= (line.IsVoiced ? soonestS : NowS))
            {
                schedule.Start(freeS);
                schedule.IsJoined = !previous.IsCut;
            }
            else
            {
                // A full piece that comes promptly means audio that is ready. A thin one is live, and needs more in
                // hand.
                bool isReady = line.IsComplete || (inHandS >= FullPieceS && schedule.WaitedS < PromptS);
                double startS = NowS + (isReady ? LeadS : LiveLeadS) - schedule.WaitedS;
                schedule.WaitedS += elapsedS;
                if (!isReady && startS > soonestS) return;
                schedule.Start(Math.Max(Math.Max(startS, soonestS), freeS));
            }
            if (line.IsVoiced) AudioChanged(schedule.OriginS + schedule.ResumeS, schedule.OriginS + line.EndS);
        }

        /// <summary>Moves the current line on, and fires its events. Returns whether any of it is left.</summary>
        bool Play(Line line, double elapsedS)
        {
            Schedule schedule = line.Schedule;
            double heardS = NowS - LatencyS;
            bool isUnderWay, isOver;
            if (line.IsHosted)
            {
                if (!line.HasFrames) return !line.IsComplete;
                double hostS = ReadHost(line, elapsedS);
                line.PositionS = Math.Clamp(hostS, 0, line.EndS);
                // The host's audio may be up to a frame shorter than the line.
                (isUnderWay, isOver) = (true, line.IsComplete && hostS >= line.EndS - FrameS);
            }
            else
            {
                if (hostClock != null) TakeOverFromHost(line, heardS);
                line.PositionS = Math.Min(Math.Max(line.PositionS, schedule.PositionAt(heardS)), line.EndS);
                isUnderWay = heardS >= schedule.OriginS + schedule.ResumeS;
                isOver = isUnderWay && line.IsComplete && line.PositionS >= line.EndS;
            }
            line.ForgetPlayed();
            if (!line.HasStarted && !isUnderWay) return true;
            if (!line.HasStarted) Raise(Happening.Started, line);
            line.HasStarted = true;
            double reachedS = isOver && !line.IsCut ? line.EndS : line.PositionS;
            if (schedule.HasSkipped)
            {
                // From just before the position, so that a seek to a word's start says it.
                double fromS = (line.IsHosted ? line.PositionS : schedule.ResumeS) - FrameS;
                (nextWord, nextCue) = (Pass(line, line.Words, 0, fromS, null), Pass(line, line.Cues, 0, fromS, null));
                schedule.HasSkipped = false;
            }
            nextWord = Pass(line, line.Words, nextWord, reachedS, Happening.Word);
            nextCue = Pass(line, line.Cues, nextCue, reachedS, Happening.Gesture);
            return !isOver;
        }

        double ReadHost(Line line, double elapsedS)
        {
            if (hostClock == null)
            {
                hostClock = new SmoothClock();
                hostClock.Advance(Math.Max(line.PositionS, line.Schedule.ResumeS), null);
                if (line.SampleRate > 0 && !line.Schedule.IsWaiting)
                    AudioChanged(NowS, line.Schedule.OriginS + line.EndS);
                line.Schedule.HoldAt(line.PositionS);
            }
            if (line.Owner is (double positionS, false)) line.Owner = (positionS + elapsedS, false);
            double hostS = hostClock.Advance(elapsedS, line.Clock != null ? line.Clock() : line.Owner.Value.PositionS);
            line.Schedule.HasSkipped |= hostClock.HasJumped;
            return hostS;
        }

        /// <summary>The host has cleared the line's clock, so it runs on from where it is.</summary>
        void TakeOverFromHost(Line line, double heardS)
        {
            hostClock = null;
            line.SampleRate = 0;
            line.Schedule.SkipTo(line.PositionS);
            (line.Schedule.KnownEndS, line.Schedule.HasSkipped) = (line.EndS, false);
            line.Schedule.Start(heardS);
        }

        int Pass(Line line, IReadOnlyList<Mark> marks, int next, double positionS, Happening? what)
        {
            for (; next < marks.Count && !(marks[next].TimeS > positionS); next++)
                if (what != null) Raise(what.Value, line, marks[next].Text);
            return next;
        }

        void End(Line line)
        {
            if (line == Current) (hostClock, nextWord, nextCue) = (null, 0, 0);
            lines.Remove(line);
            line.HasEnded = true;
            // The last report may have said paused, which would leave the daemon waiting.
            if (!line.IsCut && !line.IsClip && !line.IsReleased && line.Owner == null) Report(line, line.EndS, false);
            Raise(Happening.Ended, line);
        }

        void ReportClock(double elapsedS)
        {
            sinceReportS += elapsedS;
            foreach (Line line in lines)
            {
                if (line.IsClip || line.IsReleased || line.IsCut) continue;
                if (line.Owner != null) return;
                bool isHosted = line == Current && hostClock != null;
                bool paused = Paused || (isHosted ? hostClock.IsStopped : line.Schedule.IsWaiting);
                // What is committed counts as played, or the daemon's lead would be that much shorter.
                double positionS = isHosted ? hostClock.NowS
                    : line.Schedule.IsWaiting ? line.Schedule.ResumeS
                    : Math.Min(NowS + (line.IsVoiced ? CommittedS : 0) - line.Schedule.OriginS, line.EndS);
                // Leave the clock for the program that plays the voice to claim.
                if (line.IsMuted && !isHosted && !Paused && reported.Line != line && positionS < YieldS) return;
                // The daemon sends one lead for each report, so a host that sought ahead asks more often.
                bool isStarved = isHosted && positionS > line.EndS;
                if (sinceReportS < (isStarved ? StarvedReportS : ReportS) && reported == (line, paused)) return;
                (reported, sinceReportS) = ((line, paused), 0);
                Report(line, positionS, paused);
                return;
            }
        }

        void AudioChanged(double fromS, double toS) =>
            (changedFromS, changedToS) = (Math.Min(changedFromS, fromS), Math.Max(changedToS, toS));

        void Raise(Happening what, Line line, string text = null)
        {
            if (!line.IsIdle) events.Enqueue((what, line, null, text));
        }

        void Dispatch()
        {
            // Not those that handlers cause, or one that answers a failed line with another could go on for ever.
            for (int due = events.Count; due > 0 && events.Count > 0; due--)
            {
                var (what, line, code, text) = events.Dequeue();
                switch (what)
                {
                    case Happening.Started: LineStarted?.Invoke(line); break;
                    case Happening.Word: Word?.Invoke(line, text); break;
                    case Happening.Gesture: Gesture?.Invoke(line, text); break;
                    case Happening.Ended: LineEnded?.Invoke(line); break;
                    case Happening.Error: Error?.Invoke(code, text); break;
                    case Happening.Warning: Warning?.Invoke(text); break;
                }
            }
        }
    }
}
