namespace Kinesic.Core
{
    /// <summary>A transform with no scale. <c>a * b</c> places <c>b</c> inside <c>a</c>.</summary>
    public struct Placement
    {
        public Vec3 Position;
        public Quat Rotation;

        public Placement(Vec3 position, Quat rotation)
        {
            Position = position;
            Rotation = rotation;
        }

        public static Placement operator *(in Placement a, in Placement b) =>
            new Placement(a.Position + a.Rotation * b.Position, a.Rotation * b.Rotation);

        /// <summary>What this is, seen from <c>parent</c>.</summary>
        public readonly Placement Within(in Placement parent)
        {
            Quat undo = parent.Rotation.Inverse;
            return new Placement(undo * (Position - parent.Position), undo * Rotation);
        }
    }
}
