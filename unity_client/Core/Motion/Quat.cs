using System;

namespace Kinesic.Core
{
    /// <summary>A unit quaternion. <c>a * b</c> applies <c>b</c> first.</summary>
    public readonly struct Quat
    {
        public static readonly Quat Identity = new Quat(0, 0, 0, 1);

        public readonly float X, Y, Z, W;

        public Quat(float x, float y, float z, float w)
        {
            X = x;
            Y = y;
            Z = z;
            W = w;
        }

        public Quat Inverse => new Quat(-X, -Y, -Z, W);

        /// <summary>Scaled to unit length. All zeros give the identity.</summary>
        public static Quat Unit(float x, float y, float z, float w)
        {
            float squared = x * x + y * y + z * z + w * w;
            if (!(squared > 1e-20f)) return Identity;
            float scale = 1 / (float)Math.Sqrt(squared);
            return new Quat(x * scale, y * scale, z * scale, w * scale);
        }

        public static Quat operator *(in Quat a, in Quat b) => new Quat(
            a.W * b.X + a.X * b.W + a.Y * b.Z - a.Z * b.Y,
            a.W * b.Y - a.X * b.Z + a.Y * b.W + a.Z * b.X,
            a.W * b.Z + a.X * b.Y - a.Y * b.X + a.Z * b.W,
            a.W * b.W - a.X * b.X - a.Y * b.Y - a.Z * b.Z);

        public static Vec3 operator *(in Quat q, in Vec3 v)
        {
            float x = 2 * (q.Y * v.Z - q.Z * v.Y), y = 2 * (q.Z * v.X - q.X * v.Z), z = 2 * (q.X * v.Y - q.Y * v.X);
            return new Vec3(
                v.X + q.W * x + q.Y * z - q.Z * y,
                v.Y + q.W * y + q.Z * x - q.X * z,
                v.Z + q.W * z + q.X * y - q.Y * x);
        }

        /// <summary>From an axis scaled by its angle in radians.</summary>
        public static Quat FromRotationVector(Vec3 v)
        {
            double angle = v.Length;
            if (angle == 0) return Identity;
            float scale = (float)(Math.Sin(angle / 2) / angle);
            return new Quat(v.X * scale, v.Y * scale, v.Z * scale, (float)Math.Cos(angle / 2));
        }

        /// <summary>This share of the rotation, the short way round.</summary>
        public Quat Scaled(float share)
        {
            if (share == 1) return this;
            var axis = new Vec3(X, Y, Z);
            float angle = 2 * MathF.Atan2(axis.Length, MathF.Abs(W));
            return FromRotationVector(axis.Unit * (W < 0 ? -angle * share : angle * share));
        }

        /// <summary>From <c>a</c> toward <c>b</c> the short way, and past it for a weight over 1.</summary>
        public static Quat Mix(in Quat a, in Quat b, float weight)
        {
            float ofA = 1 - weight, ofB = a.X * b.X + a.Y * b.Y + a.Z * b.Z + a.W * b.W < 0 ? -weight : weight;
            return Unit(a.X * ofA + b.X * ofB, a.Y * ofA + b.Y * ofB, a.Z * ofA + b.Z * ofB, a.W * ofA + b.W * ofB);
        }

        /// <summary>The smallest rotation that turns one direction onto another.</summary>
        public static Quat Between(Vec3 source, Vec3 target)
        {
            source = source.Unit;
            Vec3 halfway = source + target.Unit;
            // Opposite directions leave the axis open, and any perpendicular one will do.
            if (halfway.Length < 1e-4f)
                halfway = Vec3.Cross(source, MathF.Abs(source.Z) < 0.9f ? Vec3.Forward : Vec3.Up);
            Vec3 axis = Vec3.Cross(source, halfway);
            return Unit(axis.X, axis.Y, axis.Z, Vec3.Dot(source, halfway));
        }

        /// <summary>Turns one direction onto another, rolled so that the hints come as close as they can.</summary>
        public static Quat Between(Vec3 source, Vec3 sourceHint, Vec3 target, Vec3 targetHint)
        {
            Quat swing = Between(source, target);
            Vec3 axis = target.Unit, a = swing * sourceHint, b = targetHint;
            a -= axis * Vec3.Dot(a, axis);
            b -= axis * Vec3.Dot(b, axis);
            return FromRotationVector(axis * MathF.Atan2(Vec3.Dot(Vec3.Cross(a, b), axis), Vec3.Dot(a, b))) * swing;
        }
    }
}
