using System;

namespace Kinesic.Core
{
    /// <summary>The pose that is shown, kept continuous as lines start, end and replace each other.</summary>
    internal sealed class Fader
    {
        const float CrossfadeS = 0.25f;

        readonly Sampler sampler = new Sampler();
        readonly Quat[] from = Humanoid.TPose();
        Line shown;
        float fade, crossfade = 1, sinceEndS;

        public readonly Quat[] Pose = Humanoid.TPose();
        public float Weight => Curves.Ease(fade);

        /// <param name="line">What to show, or null to go back to the game's animation.</param>
        public void Advance(float elapsedS, Line line, Line follower, float fadeInS, float fadeOutS)
        {
            if (line != null && line != shown)
            {
                if (fade == 0) crossfade = 1;
                else if (!line.Schedule.IsJoined)
                {
                    Array.Copy(Pose, from, from.Length);
                    crossfade = 0;
                }
                (shown, sinceEndS) = (line, 0);
            }
            float durationS = line != null ? fadeInS : fadeOutS, change = durationS > 0 ? elapsedS / durationS : 1;
            fade = Curves.Saturate(line != null ? fade + change : fade - change);
            if (line != null) sampler.Sample(line, follower, line.PositionS, Pose);
            else if (fade > 0 && shown.HasFrames) sampler.Coast(shown, sinceEndS += elapsedS, Pose);
            else return;
            if ((crossfade += elapsedS / CrossfadeS) >= 1) return;
            float weight = Curves.Ease(crossfade);
            for (int bone = 0; bone < Pose.Length; bone++) Pose[bone] = Quat.Mix(from[bone], Pose[bone], weight);
        }
    }
}
