// Lays a humanoid pose over a game's own pose of a rig.
#pragma once

#include "Rig.h"

namespace Kinesic
{
/** How much of a gesture shows, and where. Weights run from 0 to 1. */
struct Blend
{
	float Weight = 1;
	/** The mask. Head includes the neck, and an arm runs from the clavicle to the hand. The left comes first. */
	float Spine = 1, Head = 1, Arms[2] = {1, 1}, Fingers[2] = {1, 1};
	/** Swings a hanging upper arm away from the body by this much, and a level one not at all. */
	float ArmSpacingDeg = 0;
	/** Turns the neck and head, under the gesture's own nods and whatever Weight is. */
	float LookAtWeight = 0;
	/** In the rig's model space. */
	Vec3 LookDirection;
};

class Retargeter
{
public:
	/** The rig must be calibrated. */
	explicit Retargeter(Rig InRig);

	/**
	 * Changes the local transforms of the rig's nodes, without allocating. Spine, neck and head are added to them. Arms
	 * and fingers replace them, relative to the chest.
	 */
	void Apply(const Pose& Gesture, const Blend& Settings, Transform* Locals) const;

	/** The only nodes that Apply reads or writes, parents first. */
	const std::vector<int>& GetUsedNodes() const { return UsedNodes; }

private:
	struct Joint
	{
		int Bone, Node;
		/** The nearest humanoid ancestor that the rig has, and its node. */
		int ParentBone, ParentNode;
		/** How many unmapped nodes lie between the two, and how many of the nearest lead to no other bone. */
		int Between, Links;
		/** Whether the rig hangs it from something else, as Biped hangs thighs from the spine. */
		bool bStray;
	};

	Transform Model(int Node, const Transform* Locals) const;
	void Turn(int Node, const Quat& InTPose, Transform* Locals) const;
	void Add(const Joint& Trunk, const Quat& Rotation, Transform* Locals) const;
	void LookAt(const Blend& Settings, Transform* Locals) const;

	Rig Skeleton;
	std::vector<Joint> Joints;
	std::vector<int> UsedNodes;
	int ChestNode = -1;
};
} // namespace Kinesic
