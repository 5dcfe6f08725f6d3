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
        float coastFrom;

        /// <summary>Whether there is a frame after the position, in the line or in the one that follows it.</summary>
        public static bool HasNext(Line line, Line follower, double positionS) =>
            line.FrameAt(positionS) + 1 < line.EndFrame
                || (!line.IsCut && follower?.Follows == line.Name && follower.HasFrames);

        public void Sample(Line line, Line follower, double positionS, Quat[] pose)
        {
            long index = line.FrameAt(positionS);
            if (index + 1 < line.EndFrame) Load(line, index, line, index + 1);
            else if (HasNext(line, follower, positionS)) Load(line, index, follower, follower.FirstFrame);
            else Load(line, index, line, index);
            Mix(Curves.Saturate((float)(positionS * Humanoid.Fps - index)), pose);
        }

        /// <summary>Takes the two frames that say how the line is moving at its position.</summary>
        public void BeginCoast(Line line)
        {
            long index = Math.Max(Math.Min(line.FrameAt(line.PositionS), line.EndFrame - 2), line.FirstFrame);
            Load(line, index, line, Math.Min(index + 1, line.EndFrame - 1));
            coastFrom = Math.Clamp((float)(line.PositionS * Humanoid.Fps - index), 0, 2);
        }

        public void Coast(float sinceS, Quat[] pose) =>
            Mix(coastFrom + CoastS * Humanoid.Fps * (1 - MathF.Exp(-sinceS / CoastS)), pose);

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
