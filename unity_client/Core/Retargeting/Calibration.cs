using System;
using System.Linq;
using static Kinesic.Core.Humanoid;

namespace Kinesic.Core
{
    /// <summary>
    /// The turns that bring a rest pose into the T-pose, found from joint positions alone. The trunk and the clavicles
    /// keep their shape, which is anatomy and not pose.
    /// </summary>
    internal sealed class Calibration
    {
        /// <summary>The humanoid's knuckles from its left wrist, index finger first, in metres.</summary>
        static readonly Vec3[] Knuckles =
            { new Vec3(0.09f, 0, 0.029f), new Vec3(0.092f, 0, 0.008f), new Vec3(0.087f, 0, -0.012f),
                new Vec3(0.079f, 0, -0.03f) };

        readonly Rig rig;
        readonly Vec3[] positions;
        readonly float tiny;

        public readonly Quat Facing;

        /// <summary>For each bone, in model space.</summary>
        public readonly Quat[] Turns = TPose();

        public Calibration(Rig rig, Vec3[] modelPositions)
        {
            (this.rig, positions) = (rig, modelPositions);
            Vec3 up = Span(Hips, Head), across = Span(RightArm + UpperArm, LeftArm + UpperArm);
            if (!(Vec3.Cross(up, across).Length > 0))
                throw new ArgumentException("the rig has no shape: its head and arms lie on one line or at one point");
            tiny = 1e-3f * up.Length;
            Facing = Quat.Between(Snapped(up, 25), Snapped(across, 8), Vec3.Up, Vec3.Left);
            for (int node = 0; node < positions.Length; node++) positions[node] = Facing * positions[node];
            TurnArm(LeftArm, Vec3.Left);
            TurnArm(RightArm, Vec3.Left * -1);
        }

        static Vec3 Snapped(Vec3 direction, float withinDeg) =>
            Vec3.Dot(direction.Unit, direction.NearestAxis) >= MathF.Cos(withinDeg * Curves.RadiansPerDegree)
                ? direction.NearestAxis : direction;

        Vec3 Span(int from, int to) => positions[rig.Nodes[to]] - positions[rig.Nodes[from]];

        void TurnArm(int arm, Vec3 outward)
        {
            int upper = arm + UpperArm, lower = arm + LowerArm, hand = arm + Hand;
            Aim(upper, lower, outward);
            // A bent elbow shows how the upper arm is rolled. A slight bend counts only if it is roughly forward, as it
            // may be the sideways angle that every arm has.
            Vec3 forearm = Turns[upper] * Span(lower, hand).Unit;
            float bend = new Vec3(0, forearm.Y, forearm.Z).Length;
            if (bend > 0.5f || (bend > 0.2f && forearm.Z > 0.7f * bend))
                Turns[upper] = Quat.Between(Span(upper, lower), Span(lower, hand), outward, Vec3.Forward);
            Aim(lower, hand, outward);

            int[] knuckles = Enumerable.Range(0, 4).Select(finger => arm + IndexFinger + 3 * finger)
                .Where(k => rig.Nodes[k] >= 0).ToArray();
            if (knuckles.Length > 1)
            {
                Vec3 along = default, wanted = default;
                foreach (int knuckle in knuckles)
                {
                    Vec3 left = Knuckles[(knuckle - arm - IndexFinger) / 3];
                    along += Span(hand, knuckle);
                    wanted += outward * left.X + Vec3.Forward * left.Z;
                }
                Turns[hand] = Quat.Between(along, Span(knuckles.Last(), knuckles[0]), wanted, Vec3.Forward);
            }
            else Aim(hand, arm + MiddleFinger, outward);

            for (int part = Thumb; part < ArmBones; part++)
                Aim(
                    arm + part,
                    (part - Thumb) % 3 == 2 ? -1 : arm + part + 1,
                    part < IndexFinger ? (outward + Vec3.Forward).Unit : outward);
        }

        /// <summary>Follow the parent, then swing the least that points the bone the right way.</summary>
        void Aim(int bone, int end, Vec3 target)
        {
            Quat turn = Turns[bone] = Turns[ParentOf(bone)];
            int node = rig.Nodes[bone];
            if (node < 0) return;
            // What hangs from a last bone may be its tip, or a prop or a mesh that lies anywhere.
            Vec3 reach = end >= 0 && rig.Nodes[end] >= 0
                ? turn * Span(bone, end)
                : Enumerable.Range(node, positions.Length - node)
                    .Where(other => rig.Upward(other).Contains(node))
                    .Select(other => turn * (positions[other] - positions[node]))
                    .Where(offset => Vec3.Dot(offset.Unit, target) > 0.6f)
                    .Aggregate(default(Vec3), (a, b) => b.Length > a.Length ? b : a);
            if (reach.Length > tiny) Turns[bone] = Quat.Between(reach, target) * turn;
        }
    }
}
