using System;

namespace Kinesic.Core
{
    /// <summary>Interpolates a line's frames, unpacking each of them once.</summary>
    internal sealed class Sampler
    {
        /// <summary>How long motion carries on once its frames are over, so that it does not stop dead.</summary>
        const float CoastS = 0.08f;

        sealed class Frame
        {
            public readonly Quat[] Pose = Humanoid.TPose();
            public Line Line;
            public long Index;
        }

        Frame before = new Frame(), after = new Frame();

        /// <param name="follower">The next line, if any, which supplies the frame after the last.</param>
        public void Sample(Line line, Line follower, double positionS, Quat[] pose)
        {
            long index = line.FrameAt(positionS);
            bool joins = index + 1 == line.EndFrame && !line.IsCut && follower?.Follows == line.Name && follower.HasFrames;
            if (joins) Load(line, index, follower, follower.FirstFrame);
            else Load(line, index, line, Math.Min(index + 1, line.EndFrame - 1));
            Mix(Curves.Saturate((float)(positionS * Humanoid.Fps - index)), pose);
        }

        /// <summary>The pose some time after a line ended.</summary>
        public void Coast(Line line, float sinceS, Quat[] pose)
        {
            long index = Math.Max(Math.Min(line.FrameAt(line.PositionS), line.EndFrame - 2), line.FirstFrame);
            Load(line, index, line, Math.Min(index + 1, line.EndFrame - 1));
            float shown = Curves.Saturate((float)(line.PositionS * Humanoid.Fps - index));
            Mix(shown + CoastS * Humanoid.Fps * (1 - MathF.Exp(-sinceS / CoastS)), pose);
        }

        void Mix(float weight, Quat[] pose)
        {
            Quat[] a = before.Pose, b = after.Pose;
            for (int bone = 0; bone < pose.Length; bone++) pose[bone] = Quat.Mix(a[bone], b[bone], weight);
        }

        void Load(Line first, long firstIndex, Line second, long secondIndex)
        {
            if (!Holds(before, first, firstIndex) && Holds(after, first, firstIndex)) (before, after) = (after, before);
            Fill(before, first, firstIndex);
            Fill(after, second, secondIndex);
        }

        static bool Holds(Frame frame, Line line, long index) => frame.Line == line && frame.Index == index;

        static void Fill(Frame frame, Line line, long index)
        {
            if (Holds(frame, line, index)) return;
            line.Read(index, frame.Pose);
            (frame.Line, frame.Index) = (line, index);
        }
    }
}
