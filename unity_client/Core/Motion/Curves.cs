using System;

namespace Kinesic.Core
{
    public static class Curves
    {
        public const float RadiansPerDegree = MathF.PI / 180;

        /// <summary>Within 0 to 1, and 0 for what is not a number.</summary>
        public static float Saturate(float x) => x > 0 ? Math.Min(x, 1) : 0;

        /// <summary>From 0 to 1, starting and stopping gently.</summary>
        public static float Ease(float x)
        {
            x = Saturate(x);
            return x * x * (3 - 2 * x);
        }
    }
}
