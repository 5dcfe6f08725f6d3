using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace Kinesic.Tests
{
    /// <summary>The fifteen bones that Unity requires of a Humanoid, in an A-pose, with no mesh.</summary>
    public static class StickFigure
    {
        public static Animator Build()
        {
            var root = new GameObject("Figure");
            var bones = new List<Transform> { root.transform };

            Transform Add(string name, Transform parent, float x, float y)
            {
                Transform bone = new GameObject(name).transform;
                bone.SetParent(parent, false);
                bone.localPosition = new Vector3(x, y, 0);
                bones.Add(bone);
                return bone;
            }

            Transform hips = Add("Hips", root.transform, 0, 1), spine = Add("Spine", hips, 0, 0.1f);
            Add("Head", spine, 0, 0.5f);
            foreach (var (side, x) in new[] { ("Left", -1), ("Right", 1) })
            {
                Transform thigh = Add(side + "UpperLeg", hips, 0.1f * x, -0.05f);
                Add(side + "Foot", Add(side + "LowerLeg", thigh, 0, -0.45f), 0, -0.45f);
                Transform arm = Add(side + "UpperArm", spine, 0.18f * x, 0.35f);
                Add(side + "Hand", Add(side + "LowerArm", arm, 0.2f * x, -0.2f), 0.18f * x, -0.18f);
            }
            var description = new HumanDescription
            {
                human = bones.Skip(1).Select(bone => new HumanBone
                {
                    boneName = bone.name,
                    humanName = bone.name,
                    limit = new HumanLimit { useDefaultValues = true },
                }).ToArray(),
                skeleton = bones.Select(bone => new SkeletonBone
                {
                    name = bone.name,
                    position = bone.localPosition,
                    rotation = bone.localRotation,
                    scale = bone.localScale,
                }).ToArray(),
            };
            Avatar avatar = AvatarBuilder.BuildHumanAvatar(root, description);
            var animator = root.AddComponent<Animator>();
            animator.avatar = avatar;
            return animator;
        }
    }
}
