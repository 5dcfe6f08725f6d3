// The 55 VRM 1.0 bones, parent first, in glTF's space. The identity is the T-pose.
#pragma once

#include "Rotation.h"

#include <array>
#include <string_view>

namespace Kinesic
{
constexpr int BoneCount = 55;
constexpr int Fps = 30;

/** One local rotation a bone. */
using Pose = std::array<Quat, BoneCount>;

namespace Bones
{
enum : int { Hips, Spine, Chest, UpperChest, Neck, Head, LeftEye, RightEye, Jaw };
/** Offsets from Leg(Side). */
enum : int { UpperLeg, LowerLeg, Foot, Toes };
/** Offsets from Arm(Side). Each finger has three bones. */
enum : int { Shoulder, UpperArm, LowerArm, Hand, Thumb, Index = 7, Middle = 10, Ring = 13, Little = 16, PerArm = 19 };

/** Side 0 is the left. */
constexpr int Leg(int Side) { return 9 + 4 * Side; }
constexpr int Arm(int Side) { return 17 + PerArm * Side; }

constexpr int Parent(int Bone)
{
	if (Bone < Leg(0))
	{
		return Least<int>(Bone - 1, Head);
	}
	if (Bone < Arm(0))
	{
		return (Bone - Leg(0)) % 4 == 0 ? Hips : Bone - 1;
	}
	const int Offset = (Bone - Arm(0)) % PerArm;
	if (Offset >= Thumb && (Offset - Thumb) % 3 == 0)
	{
		return Bone - Offset + Hand;
	}
	return Offset == Shoulder ? UpperChest : Bone - 1;
}

/** Such as "leftUpperArm". */
std::string_view Name(int Bone);
/** -1 if there is none. Letter case does not matter. */
int Find(std::string_view BoneName);
} // namespace Bones

bool EqualIgnoringCase(std::string_view A, std::string_view B);
} // namespace Kinesic
