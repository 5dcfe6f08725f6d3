using System;
using System.Linq;

namespace UnityEngine
{
    public enum HumanBodyBones
    {
        Hips, LeftUpperLeg, RightUpperLeg, LeftLowerLeg, RightLowerLeg, LeftFoot, RightFoot, Spine, Chest, Neck, Head,
        LeftShoulder, RightShoulder, LeftUpperArm, RightUpperArm, LeftLowerArm, RightLowerArm, LeftHand, RightHand,
            LeftToes,
        RightToes, LeftEye, RightEye, Jaw, LeftThumbProximal, LeftThumbIntermediate, LeftThumbDistal, LeftIndexProximal,
        LeftIndexIntermediate, LeftIndexDistal, LeftMiddleProximal, LeftMiddleIntermediate, LeftMiddleDistal,
        LeftRingProximal, LeftRingIntermediate, LeftRingDistal, LeftLittleProximal, LeftLittleIntermediate,
            LeftLittleDistal,
        RightThumbProximal, RightThumbIntermediate, RightThumbDistal, RightIndexProximal, RightIndexIntermediate,
        RightIndexDistal, RightMiddleProximal, RightMiddleIntermediate, RightMiddleDistal, RightRingProximal,
        RightRingIntermediate, RightRingDistal, RightLittleProximal, RightLittleIntermediate, RightLittleDistal,
            UpperChest,
        LastBone,
    }

    public struct HumanLimit { public bool useDefaultValues { get; set; } }

    public struct HumanBone
    {
        public string boneName { get; set; }
        public string humanName { get; set; }
        public HumanLimit limit;
    }

    public struct SkeletonBone
    {
        public string name;
        public Vector3 position, scale;
        public Quaternion rotation;
    }

    public struct HumanDescription
    {
        public HumanBone[] human;
        public SkeletonBone[] skeleton;
    }

    public class Avatar : Object { public HumanDescription humanDescription { get; internal set; } }

    public class AvatarBuilder
    {
        public static Avatar BuildHumanAvatar(GameObject go, HumanDescription humanDescription) =>
            new Avatar { humanDescription = humanDescription };
    }

    public class Animator : Behaviour
    {
        public Avatar avatar { get; set; }
        public bool isHuman => avatar != null;
        public bool hasTransformHierarchy { get; internal set; } = true;

        public Transform GetBoneTransform(HumanBodyBones humanBoneId)
        {
            if (!isHuman) throw new InvalidOperationException("Avatar is null.");
            string bone = avatar.humanDescription.human.FirstOrDefault(each => each.humanName == humanBoneId.ToString())
                .boneName;
            return GetComponentsInChildren<Transform>()
                .FirstOrDefault(each => hasTransformHierarchy && each.name == bone);
        }
    }

    public class AnimatorUtility
    {
        public static void DeoptimizeTransformHierarchy(GameObject go) =>
            go.Parts.OfType<Animator>().Single().hasTransformHierarchy = true;
    }
}
