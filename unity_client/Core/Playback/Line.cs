using System;
using System.Collections.Generic;

namespace Kinesic.Core
{
    public enum EndReason { Finished, Interrupted, Failed }

    /// <summary>One line of a character's: what has arrived of it, and how far it has been played.</summary>
    public sealed class Line
    {
        const double KeptS = 1;

        readonly Character character;
        readonly Clip clip;
        readonly Window rotations = new Window(), audio = new Window();
        readonly List<Mark> cues = new List<Mark>();
        int[] bones;

        public string Name { get; }
        public string Text { get; internal set; }

        /// <summary>speech, listening, gesture, idle or clip. Null until the daemon starts it.</summary>
        public string Kind { get; private set; }

        public IReadOnlyList<Mark> Words { get; private set; } = Array.Empty<Mark>();
        public IReadOnlyList<Mark> Cues => clip?.Cues ?? cues;
        public double PositionS { get; internal set; }
        public bool HasStarted { get; internal set; }
        public bool HasEnded { get; internal set; }
        public EndReason Reason { get; internal set; }

        /// <summary>
        /// Set this if the host plays the voice: seconds into the line. It may move in blocks, stop or jump. While it
        /// gives null, the line runs on by itself. Kinesic plays no sound for such a line.
        /// </summary>
        public Func<double?> Clock { get; set; }

        internal bool IsOurs, TakesAudio, IsComplete, IsCut, IsMuted;

        /// <summary>The daemon has ended it, which it may do before the end is heard here.</summary>
        internal bool IsReleased;

        internal string Follows;

        /// <summary>0 if there is nothing to hear.</summary>
        internal int SampleRate;

        /// <summary>How far it can be played.</summary>
        internal double EndS;

        /// <summary>Where another subscriber's playback last was, if that one owns the clock.</summary>
        internal (double PositionS, bool Paused)? Owner;

        internal readonly Schedule Schedule = new Schedule();

        internal Line(Character character, string name, Clip clip = null)
        {
            (this.character, Name, this.clip) = (character, name, clip);
            if (clip != null) (Kind, Words, EndS, IsComplete) = ("clip", clip.Words, clip.DurationS, true);
        }

        internal bool IsOpened => Kind != null;
        internal bool IsClip => clip != null;
        internal bool IsIdle => Kind == "idle";
        internal bool IsHosted => Clock != null || Owner != null;
        internal bool IsVoiced => SampleRate > 0 && !IsHosted;
        internal double PlayedS => HasEnded ? PositionS : EndS;
        internal long FirstFrame => clip != null ? 0 : (rotations.Start + FrameSize - 1) / FrameSize;
        internal long EndFrame => clip?.Frames ?? rotations.End / FrameSize;
        internal bool HasFrames => EndFrame > FirstFrame;
        internal Window Audio => audio;

        int FrameSize => Math.Max(4 * bones.Length, 1);

        /// <summary>
        /// Adds interleaved samples of -1 to 1 to a line from <c>Speak</c>. Ignored once it has ended.
        /// </summary>
        public void Push(ReadOnlySpan<float> samples) => Push(Character.Pcm16(samples));

        /// <summary>The same for little-endian PCM16, which may be split anywhere.</summary>
        public void Push(ReadOnlySpan<byte> pcm16)
        {
            if (!TakesAudio)
                throw new InvalidOperationException("only a line from Speak takes audio, and only until it is closed");
            character.Push(this, pcm16);
        }

        /// <summary>No more audio will come.</summary>
        public void Close()
        {
            if (TakesAudio && !HasEnded) character.Close(this);
            TakesAudio = false;
        }

        internal void Open(Item started, int[] frameBones, bool wantsAudio)
        {
            (Kind, Text, Follows, bones) =
                (started.Text("kind") ?? "speech", started.Text("text"), started.Text("follows"), frameBones);
            long rate = started.Whole("sample_rate");
            SampleRate = wantsAudio && rate >= 8000 && rate <= 384000 ? (int)rate : 0;
            IsMuted = !wantsAudio && rate > 0;
        }

        internal void Take(Item item)
        {
            switch (item.Type)
            {
                case "frames" when !IsComplete:
                    TakeFrames(item);
                    break;
                case "words":
                    var words = new List<Mark>();
                    foreach (object row in item.List("words"))
                        if (row is List<object> { Count: >= 2 } word && word[0] is string text
                            && Item.AsNumber(word[1]) is double startS)
                            words.Add(new Mark(text, startS));
                    (Words, Text) = (words, item.Text("text") ?? Text);
                    break;
                case "cue" when item.Text("gesture") != null:
                    cues.Add(new Mark(item.Text("gesture"), item.Number("stroke_s") ?? 0));
                    break;
                case "clock" when item.Flag("owned") || Owner != null:
                    Owner = (item.Number("position_s") ?? PositionS, item.Flag("paused"));
                    break;
            }
        }

        /// <summary>The last frame at or before a position, of those that are held.</summary>
        internal long FrameAt(double positionS) =>
            Math.Clamp((long)Math.Floor(positionS * Humanoid.Fps + 1e-6), FirstFrame, EndFrame - 1);

        internal void Read(long frame, Quat[] pose)
        {
            if (clip != null)
            {
                clip.Read(frame, pose);
                return;
            }
            Array.Fill(pose, Quat.Identity);
            ReadOnlySpan<short> v = rotations.Slice(frame * FrameSize, FrameSize);
            for (int i = 0; i < bones.Length; i++)
                if (bones[i] >= 0) pose[bones[i]] = Quat.Unit(v[4 * i], v[4 * i + 1], v[4 * i + 2], v[4 * i + 3]);
        }

        /// <summary>Idle and live lines have no end. A host may seek back, though, so its frames stay.</summary>
        internal void ForgetPlayed()
        {
            if (IsClip) return;
            if (Clock == null) rotations.ForgetBefore((long)((PositionS - KeptS) * Humanoid.Fps) * FrameSize);
            audio.ForgetBefore((long)((PositionS - KeptS) * SampleRate));
        }

        void TakeFrames(Item item)
        {
            long index = item.Whole("index");
            ArraySegment<byte> frames = item.Bytes("rotations");
            if (index < EndFrame || frames.Count % (2 * FrameSize) != 0) return;
            // After a gap, or on joining in mid-line.
            if (index > EndFrame) Schedule.SkipTo((double)index / Humanoid.Fps);
            rotations.Put(index * FrameSize, frames);
            if (SampleRate > 0 && item.Bytes("audio").Count > 0) audio.Put(item.Whole("sample"), item.Bytes("audio"));
            EndS = Math.Max(EndS, audio.End > 0 ? (double)audio.End / SampleRate : (double)EndFrame / Humanoid.Fps);
            IsComplete = item.Flag("last");
        }
    }
}
