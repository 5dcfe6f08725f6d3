using System;

namespace Kinesic.Core
{
    public readonly struct Vec3
    {
        public static readonly Vec3 Left = new Vec3(1, 0, 0), Up = new Vec3(0, 1, 0), Forward = new Vec3(0, 0, 1);

        public readonly float X, Y, Z;

        public Vec3(float x, float y, float z)
        {
            X = x;
            Y = y;
            Z = z;
        }

        public float Length => MathF.Sqrt(Dot(this, this));
        public Vec3 Unit => this * (1 / MathF.Max(Length, 1e-12f));

        /// <summary>The one of the six axis directions that is nearest.</summary>
        public Vec3 NearestAxis
        {
            get
            {
                float x = MathF.Abs(X), y = MathF.Abs(Y), z = MathF.Abs(Z);
                return (x >= y && x >= z ? Left * X : y >= z ? Up * Y : Forward * Z).Unit;
            }
        }

        public static Vec3 operator +(Vec3 a, Vec3 b) => new Vec3(a.X + b.X, a.Y + b.Y, a.Z + b.Z);
        public static Vec3 operator -(Vec3 a, Vec3 b) => new Vec3(a.X - b.X, a.Y - b.Y, a.Z - b.Z);
        public static Vec3 operator *(Vec3 a, float scale) => new Vec3(a.X * scale, a.Y * scale, a.Z * scale);

        public static float Dot(Vec3 a, Vec3 b) => a.X * b.X + a.Y * b.Y + a.Z * b.Z;

        public static Vec3 Cross(Vec3 a, Vec3 b) =>
            new Vec3(a.Y * b.Z - a.Z * b.Y, a.Z * b.X - a.X * b.Z, a.X * b.Y - a.Y * b.X);
    }
}
