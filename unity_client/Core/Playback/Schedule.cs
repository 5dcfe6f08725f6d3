using System;

namespace Kinesic.Core
{
    /// <summary>Where a line lies on the player's clock. It is put off when its frames come late.</summary>
    internal sealed class Schedule
    {
        /// <summary>The clock's time at the line's first sample. Infinite while the line waits.</summary>
        public double OriginS = double.PositiveInfinity;

        /// <summary>The position from which the origin holds, and the origin of what lies before that.</summary>
        public double ResumeS, EarlierOriginS = double.NegativeInfinity;

        /// <summary>How much of the line was there at the last advance.</summary>
        public double KnownEndS;

        public double WaitedS;

        /// <summary>Whether the line begins exactly where the one that it follows ends.</summary>
        public bool IsJoined;

        /// <summary>Whether words and cues up to the next position are to be passed over.</summary>
        public bool HasSkipped;

        public bool IsWaiting => double.IsPositiveInfinity(OriginS);

        public double PositionAt(double timeS) => Math.Max(timeS - OriginS, Math.Min(timeS - EarlierOriginS, ResumeS));

        public void Start(double timeS) => OriginS = timeS - ResumeS;

        /// <summary>Play up to this position as planned, and wait there.</summary>
        public void HoldAt(double positionS) =>
            (EarlierOriginS, OriginS, ResumeS, WaitedS) = (OriginS, double.PositiveInfinity, positionS, 0);

        public void SkipTo(double positionS)
        {
            HoldAt(positionS);
            (EarlierOriginS, KnownEndS, HasSkipped) = (double.NegativeInfinity, positionS, true);
        }
    }
}
