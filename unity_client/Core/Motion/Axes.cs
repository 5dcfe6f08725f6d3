namespace Kinesic.Core
{
    /// <summary>
    /// The core works in glTF's space. Unity's is its mirror image in X, so one function goes both ways.
    /// </summary>
    public static class Axes
    {
        public static Vec3 Mirror(Vec3 v) => new Vec3(-v.X, v.Y, v.Z);
        public static Quat Mirror(Quat q) => new Quat(q.X, -q.Y, -q.Z, q.W);
    }
}
