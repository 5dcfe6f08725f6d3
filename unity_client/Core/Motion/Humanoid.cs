using System;
using System.Linq;

namespace Kinesic.Core
{
    /// <summary>
    /// The 55 VRM 1.0 bones, parent first. A pose is a local rotation for each, and identity is the T-pose.
    /// </summary>
    public static class Humanoid
    {
        public const int Bones = 55, Fps = 30;
        public const int Hips = 0, Spine = 1, UpperChest = 3, Neck = 4, Head = 5, LeftEye = 6, Jaw = 8;
        public const int LeftLeg = 9, RightLeg = 13, LeftArm = 17, RightArm = 36;

        /// <summary>Counted from <see cref="LeftArm"/> or <see cref="RightArm"/>. A finger has three bones.</summary>
        public const int Shoulder = 0, UpperArm = 1, LowerArm = 2, Hand = 3;
        public const int Thumb = 4, IndexFinger = 7, MiddleFinger = 10, ArmBones = 19;

        public static readonly string[] Names = MakeNames();

        public static int ParentOf(int bone)
        {
            if (bone <= Head) return bone - 1;
            if (bone <= Jaw) return Head;
            if (bone == LeftLeg || bone == RightLeg) return Hips;
            if (bone < LeftArm) return bone - 1;
            int part = (bone - LeftArm) % ArmBones;
            if (part == Shoulder) return UpperChest;
            return part >= Thumb && (part - Thumb) % 3 == 0 ? bone - part + Hand : bone - 1;
        }

        public static Quat[] TPose()
        {
            var pose = new Quat[Bones];
            Array.Fill(pose, Quat.Identity);
            return pose;
        }

        static string[] MakeNames()
        {
            string[] sides = { "left", "right" }, joints = { "Proximal", "Intermediate", "Distal" };
            string[] leg = { "UpperLeg", "LowerLeg", "Foot", "Toes" };
            string[] fingers = { "Index", "Middle", "Ring", "Little" };
            var arm = new[] { "Shoulder", "UpperArm", "LowerArm", "Hand" }
                .Concat(new[] { "ThumbMetacarpal", "ThumbProximal", "ThumbDistal" })
                .Concat(fingers.SelectMany(finger => joints.Select(joint => finger + joint)));
            return new[] { "hips", "spine", "chest", "upperChest", "neck", "head", "leftEye", "rightEye", "jaw" }
                .Concat(sides.SelectMany(side => leg.Select(part => side + part)))
                .Concat(sides.SelectMany(side => arm.Select(part => side + part)))
                .ToArray();
        }
    }
}
