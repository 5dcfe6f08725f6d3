using System;
using System.Collections.Generic;
using System.Linq;

namespace Kinesic.Core
{
    /// <summary>
    /// A skeleton in any standing rest pose, with any bone axes, and how that differs from the T-pose.
    /// </summary>
    public sealed class Rig
    {
        static readonly string[] Required =
            { "hips", "spine", "head", "leftUpperArm", "leftLowerArm", "leftHand", "rightUpperArm", "rightLowerArm",
                "rightHand" };

        internal readonly int[] Parents;
        internal readonly Placement[] Rest;

        /// <summary>Each humanoid bone's node, or -1. Eyes and jaw have none, as they are never written.</summary>
        internal readonly int[] Nodes;

        /// <summary>Each node's humanoid bone, or -1.</summary>
        internal readonly int[] BoneOf;

        /// <summary>From the rig's model space to one with Y up and the face toward +Z.</summary>
        internal readonly Quat Facing;

        /// <summary>Each node's rotation in that space, in the T-pose.</summary>
        internal readonly Quat[] TPose;

        /// <param name="parents">Each node's parent, which comes before it, or -1.</param>
        /// <param name="bones">Each node's number in <see cref="Humanoid"/>, or -1.</param>
        /// <param name="rest">Local, in glTF's handedness, with any scale multiplied into the positions.</param>
        /// <exception cref="ArgumentException">It is no humanoid, with the cause.</exception>
        public Rig(int[] parents, int[] bones, Placement[] rest)
        {
            (Parents, Rest) = (parents, (Placement[])rest.Clone());
            BoneOf = Array.ConvertAll(bones, bone => bone >= Humanoid.LeftEye && bone <= Humanoid.Jaw ? -1 : bone);
            Nodes = Enumerable.Range(0, Humanoid.Bones).Select(bone => Array.IndexOf(BoneOf, bone)).ToArray();
            string missing = string.Join(", ", Required.Where(name => Nodes[Array.IndexOf(Humanoid.Names, name)] < 0));
            if (missing != "") throw new ArgumentException($"the rig has no bone for {missing}");

            var model = new Placement[rest.Length];
            for (int node = 0; node < model.Length; node++)
            {
                if (parents[node] >= node) throw new ArgumentException("a node comes before its parent");
                model[node] = parents[node] < 0 ? rest[node] : model[parents[node]] * rest[node];
            }
            var calibration = new Calibration(this, Array.ConvertAll(model, placement => placement.Position));
            Facing = calibration.Facing;
            TPose = new Quat[model.Length];
            for (int node = 0; node < model.Length; node++)
            {
                int mapped = MappedAtOrAbove(node);
                TPose[node] =
                    (mapped < 0 ? Quat.Identity : calibration.Turns[BoneOf[mapped]]) * Facing * model[node].Rotation;
            }
        }

        /// <summary>A node, then each of its ancestors.</summary>
        internal IEnumerable<int> Upward(int node)
        {
            for (; node >= 0; node = Parents[node]) yield return node;
        }

        internal int MappedAtOrAbove(int node) =>
            Upward(node).Where(above => BoneOf[above] >= 0).DefaultIfEmpty(-1).First();

        /// <summary>The node of a bone or, if the rig lacks it, of the nearest one above.</summary>
        internal int NodeAtOrAbove(int bone) => Nodes[bone] >= 0 ? Nodes[bone] : NodeAtOrAbove(Humanoid.ParentOf(bone));
    }
}
