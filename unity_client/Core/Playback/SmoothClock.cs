using System;

namespace Kinesic.Core
{
    /// <summary>A steady time that follows one which moves in blocks. It goes back only when that one does.</summary>
    public sealed class SmoothClock
    {
        const double SteeringS = 0.25, MostBehindS = 0.015, SmallestRewindS = 0.025, SmallestJumpS = 0.05,
            StoppedAfterS = 0.25;

        double? reference;
        double stepS, sinceStepS;

        public double NowS { get; private set; }

        /// <summary>Whether the last advance went somewhere other than on.</summary>
        public bool HasJumped { get; private set; }

        public bool IsStopped => reference != null && sinceStepS > StoppedAfterS;

        /// <param name="referenceS">The other clock's reading, or null to run freely.</param>
        public double Advance(double elapsedS, double? referenceS)
        {
            HasJumped = false;
            if (!(referenceS is double readS) || double.IsNaN(readS) || double.IsInfinity(readS))
            {
                reference = null;
                return NowS += elapsedS;
            }
            double nextS = NowS + elapsedS, movedS = readS - (reference ?? NowS);
            sinceStepS += elapsedS;
            if (reference == null || movedS < -SmallestRewindS
                || (movedS > 0 && Math.Abs(movedS - sinceStepS) > SmallestJumpS + elapsedS))
            {
                HasJumped = movedS < -SmallestRewindS || movedS > sinceStepS + SmallestJumpS;
                (reference, stepS, sinceStepS) = (readS, 0, 0);
                // A reference that has just begun may lag a little, and is waited for.
                return NowS = movedS < -SmallestRewindS ? readS : Math.Max(NowS, readS);
            }
            if (movedS > 0)
            {
                // Only a fresh reading says what the time is.
                nextS += (readS - nextS) * (1 - Math.Exp(-sinceStepS / SteeringS));
                (reference, stepS, sinceStepS) = (readS, movedS, 0);
            }
            return NowS =
                Math.Max(NowS, Math.Clamp(nextS, reference.Value - MostBehindS, reference.Value + 1.25 * stepS));
        }
    }
}
