// A skeleton's rest pose, and how it differs from the humanoid's T-pose.
#pragma once

#include "BonePresets.h"

namespace Kinesic
{
struct Transform
{
	Vec3 Translation;
	Quat Rotation;
	Vec3 Scale{1, 1, 1};
};

/** A child's transform in its parent's own space, and the reverse. */
Transform Compose(const Transform& Parent, const Transform& Child);
Transform RelativeTo(const Transform& Parent, const Transform& Whole);

struct RigNode
{
	/** Parents come before their children. -1 is none. */
	int Parent = -1;
	/** Local, in Unreal's axes. */
	Transform Rest;
};

class Rig
{
public:
	/** The rest pose may be a T-pose or an A-pose, face any way and have any bone axes. Returns a fault, or nothing. */
	std::string Calibrate(const std::vector<RigNode>& InNodes, const BoneMap& InMap);

	/** A model-space direction in glTF's axes, with the face toward +Z. */
	Vec3 ToGltf(Vec3 Direction) const { return Rotate(Facing, SwapUnrealAxes(Direction)); }

	std::vector<RigNode> Nodes;
	BoneMap Map{};
	/** Turns the rig's space, once Y and Z are swapped, into glTF's. */
	Quat Facing;
	/** Each node's rotation in the T-pose, in glTF's space. */
	std::vector<Quat> TPose;

private:
	void AimArm(int Side, const std::vector<Vec3>& Positions, Pose& Turns) const;
};
} // namespace Kinesic
