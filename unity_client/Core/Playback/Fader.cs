using System;

namespace Kinesic.Core
{
    /// <summary>The pose that is shown, kept continuous as lines start, stall, end and replace each other.</summary>
    internal sealed class Fader
    {
        const float EaseS = 0.25f, SmallestJumpS = 0.1f;

        readonly Sampler sampler = new Sampler();

        /// <summary>From where playback jumped to, back to what was on screen. It fades out.</summary>
        readonly Quat[] offsets = Humanoid.TPose();

        readonly Quat[] wanted = Humanoid.TPose();
        Line shown;
        double shownS;
        float fade, ease = 1;
        float? coastedS;

        public readonly Quat[] Pose = Humanoid.TPose();
        public float Weight => Curves.Ease(fade);

        /// <param name="line">What to show, or null to go back to the game's animation.</param>
        public void Advance(float elapsedS, Line line, Line follower, float fadeInS, float fadeOutS)
        {
            bool wasShowing = fade > 0, hasJumped = false;
            float durationS = line != null ? fadeInS : fadeOutS, change = durationS > 0 ? elapsedS / durationS : 1;
            fade = Curves.Saturate(line != null ? fade + change : fade - change);
            if (line == null && fade == 0) return;

            if (line == null || (line == shown && IsHeld(line, follower)))
            {
                if (coastedS == null && shown.HasFrames) sampler.BeginCoast(shown);
                // A line that is still playing has already moved on by this frame's time.
                coastedS = coastedS + elapsedS ?? (shown.PositionS > shownS ? 0 : elapsedS);
                sampler.Coast(coastedS.Value, wanted);
            }
            else
            {
                bool hasSkipped = line.Clock == null
                    && Math.Abs(line.PositionS - shownS - elapsedS) > SmallestJumpS + elapsedS;
                hasJumped = coastedS != null || (line == shown ? hasSkipped : !line.Schedule.IsJoined);
                (shown, coastedS) = (line, null);
                sampler.Sample(line, follower, line.PositionS, wanted);
            }
            shownS = shown.PositionS;

            ease = !wasShowing ? 1 : hasJumped ? 0 : ease + elapsedS / EaseS;
            if (hasJumped)
                for (int bone = 0; bone < Pose.Length; bone++) offsets[bone] = wanted[bone].Inverse * Pose[bone];
            Array.Copy(wanted, Pose, Pose.Length);
            if (ease >= 1) return;
            float eased = Curves.Ease(ease);
            for (int bone = 0; bone < Pose.Length; bone++) Pose[bone] *= Quat.Mix(offsets[bone], Quat.Identity, eased);
        }

        /// <summary>Its frames have run out, or have come again and it has not yet gone on.</summary>
        bool IsHeld(Line line, Line follower) =>
            !line.IsHosted && line.HasStarted
            && (!Sampler.HasNext(line, follower, line.PositionS)
                || (coastedS != null && line.PositionS <= line.Schedule.ResumeS));
    }
}
