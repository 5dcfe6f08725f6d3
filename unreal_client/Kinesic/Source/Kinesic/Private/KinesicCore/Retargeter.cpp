#include "Retargeter.h"

namespace Kinesic
{
/** A bone's local rotation, after those of the ancestors that the rig lacks. */
static Quat FoldedRotation(const Pose& Gesture, int Bone, int ParentBone)
{
	Quat Rotation = Gesture[Bone];
	while ((Bone = Bones::Parent(Bone)) != ParentBone)
	{
		Rotation = Gesture[Bone] * Rotation;
	}
	return Rotation;
}

static Quat SpacingTurn(const Pose& Gesture, int Side, float SpacingDeg)
{
	const float Sign = Side == 0 ? 1.0f : -1.0f;
	const Quat& Shoulder = Gesture[Bones::Arm(Side)];
	const float Hanging = Most(0.0f, -Rotate(Shoulder * Gesture[Bones::Arm(Side) + Bones::UpperArm], {Sign, 0, 0}).Y);
	return FromRotationVector(Rotate(Inverse(Shoulder), {0, 0, Sign * SpacingDeg * RadPerDeg * Hanging}));
}

Retargeter::Retargeter(Rig InRig) : Skeleton(std::move(InRig))
{
	const BoneMap& Map = Skeleton.Map;
	std::vector<char> Mapped(Skeleton.Nodes.size()), Used(Skeleton.Nodes.size());
	std::vector<int> BonesBelow(Skeleton.Nodes.size());
	for (const int Start : Map)
	{
		for (int Node = Start; Node >= 0; Node = Skeleton.Nodes[Node].Parent)
		{
			Mapped[Start] = true;
			++BonesBelow[Node];
		}
	}
	for (int Bone = Bones::Spine; Bone < BoneCount; ++Bone)
	{
		const bool bThigh = Bone == Bones::Leg(0) || Bone == Bones::Leg(1);
		if (Map[Bone] < 0 || (Bone > Bones::Head && Bone < Bones::Arm(0) && !bThigh))
		{
			continue;
		}
		int ParentBone = Bones::Parent(Bone), Between = 0, Links = 0, Above = Skeleton.Nodes[Map[Bone]].Parent;
		while (Map[ParentBone] < 0)
		{
			ParentBone = Bones::Parent(ParentBone);
		}
		for (; Above >= 0 && !Mapped[Above]; Above = Skeleton.Nodes[Above].Parent)
		{
			++Between;
			Links += BonesBelow[Above] == BonesBelow[Map[Bone]] ? 1 : 0;
		}
		const bool bStray = Above != Map[ParentBone];
		if (bThigh && !bStray)
		{
			continue;
		}
		Joints.push_back({Bone, Map[Bone], ParentBone, Map[ParentBone], bStray ? 0 : Between, bStray ? 0 : Links, bStray});
		ChestNode = Bone <= Bones::UpperChest ? Map[Bone] : ChestNode;
		for (const int Start : {Map[Bone], Map[ParentBone]})
		{
			for (int Node = Start; Node >= 0; Node = Skeleton.Nodes[Node].Parent)
			{
				Used[Node] = true;
			}
		}
	}
	for (int Node = 0; Node < static_cast<int>(Used.size()); ++Node)
	{
		if (Used[Node])
		{
			UsedNodes.push_back(Node);
		}
	}
}

Transform Retargeter::Model(int Node, const Transform* Locals) const
{
	return Node < 0 ? Transform() : Compose(Model(Skeleton.Nodes[Node].Parent, Locals), Locals[Node]);
}

/** Turns a node about the axes that it has in the T-pose. */
void Retargeter::Turn(int Node, const Quat& InTPose, Transform* Locals) const
{
	const Quat& Axes = Skeleton.TPose[Node];
	Locals[Node].Rotation = Normalised(Locals[Node].Rotation * SwapUnrealAxes(Inverse(Axes) * InTPose * Axes));
}

/** Extra spine and neck bones take an even share, so that the back curves instead of kinking. */
void Retargeter::Add(const Joint& Trunk, const Quat& Rotation, Transform* Locals) const
{
	const Quat Share = Mix(Quat(), Rotation, 1 / static_cast<float>(Trunk.Links + 1));
	Quat Before, After;
	for (int Step = 0, Node = Trunk.Node; Step < Trunk.Links; ++Step)
	{
		Node = Skeleton.Nodes[Node].Parent;
		Before = Locals[Node].Rotation * Before;
		Turn(Node, Share, Locals);
		After = Locals[Node].Rotation * After;
	}
	// The bone itself ends up as if it had turned alone.
	Locals[Trunk.Node].Rotation = Inverse(After) * Before * Locals[Trunk.Node].Rotation;
	Turn(Trunk.Node, Rotation, Locals);
}

void Retargeter::LookAt(const Blend& Settings, Transform* Locals) const
{
	if (!(Settings.LookAtWeight > 0 && Length(Settings.LookDirection) > 0))
	{
		return;
	}
	// How far a node has turned from the T-pose, in glTF's space.
	const auto Turned = [&](int Node)
	{
		return Skeleton.Facing * SwapUnrealAxes(Model(Node, Locals).Rotation) * Inverse(Skeleton.TPose[Node]);
	};
	const auto YawRad = [](Vec3 V) { return std::atan2(V.X, V.Z); };
	const auto PitchRad = [](Vec3 V) { return std::atan2(V.Y, std::hypot(V.X, V.Z)); };
	const auto Heading = [](float Yaw, float Pitch) { return FromRotationVector({0, Yaw, 0}) * FromRotationVector({-Pitch, 0, 0}); };
	constexpr float MaxYawRad = 70 * RadPerDeg, MaxPitchRad = 40 * RadPerDeg;
	constexpr float LetGoRad = 100 * RadPerDeg, GoneRad = 150 * RadPerDeg;

	const int Head = Skeleton.Map[Bones::Head], Neck = Skeleton.Map[Bones::Neck];
	const Quat Chest = Turned(ChestNode), HeadBefore = Turned(Head);
	const Vec3 Target = Rotate(Inverse(Chest), Skeleton.ToGltf(Settings.LookDirection));
	const Vec3 Gaze = Rotate(Inverse(Chest) * HeadBefore, {0, 0, 1});
	const Quat Wanted = Heading(
		Clamped(YawRad(Target), -MaxYawRad, MaxYawRad), Clamped(PitchRad(Target), -MaxPitchRad, MaxPitchRad));
	const float Hold = Eased(Clamped((GoneRad - std::fabs(YawRad(Target))) / (GoneRad - LetGoRad), 0.0f, 1.0f));
	const Quat Whole = Chest * Wanted * Inverse(Chest * Heading(YawRad(Gaze), PitchRad(Gaze)));
	const Quat Swing = Mix(Quat(), Whole, Least(Settings.LookAtWeight, 1.0f) * Hold);
	if (Neck >= 0)
	{
		const Quat NeckBefore = Turned(Neck);
		Turn(Neck, Inverse(NeckBefore) * Mix(Quat(), Swing, 0.4f) * NeckBefore, Locals);
	}
	Turn(Head, Inverse(Turned(Head)) * Swing * HeadBefore, Locals);
}

void Retargeter::Apply(const Pose& Gesture, const Blend& Settings, Transform* Locals) const
{
	const auto Weighted = [&](float Mask) { return Clamped(Settings.Weight, 0.0f, 1.0f) * Clamped(Mask, 0.0f, 1.0f); };
	Pose Spaced = Gesture;
	for (int Side = 0; Side < 2; ++Side)
	{
		Quat& UpperArm = Spaced[Bones::Arm(Side) + Bones::UpperArm];
		UpperArm = SpacingTurn(Gesture, Side, Settings.ArmSpacingDeg) * UpperArm;
	}
	// Where each stray sits on its humanoid parent, before anything moves. Only the strays' entries are used.
	std::array<Transform, BoneCount> Seats;
	for (const Joint& Each : Joints)
	{
		if (Each.bStray)
		{
			Seats[Each.Bone] = RelativeTo(Model(Each.ParentNode, Locals), Model(Each.Node, Locals));
		}
	}

	bool bLooked = false;
	for (const Joint& Each : Joints)
	{
		Transform& Local = Locals[Each.Node];
		// From the humanoid parent to the node's own.
		Quat Lead;
		if (Each.bStray)
		{
			const Transform From = Model(Each.ParentNode, Locals), Own = Model(Skeleton.Nodes[Each.Node].Parent, Locals);
			Local = RelativeTo(Own, Compose(From, Seats[Each.Bone]));
			Lead = Inverse(From.Rotation) * Own.Rotation;
		}
		const Quat Rotation = FoldedRotation(Spaced, Each.Bone, Each.ParentBone);
		if (Each.Bone <= Bones::Head)
		{
			if (Each.Bone >= Bones::Neck && !bLooked)
			{
				LookAt(Settings, Locals);
				bLooked = true;
			}
			Add(Each, Mix(Quat(), Rotation, Weighted(bLooked ? Settings.Head : Settings.Spine)), Locals);
		}
		else if (Each.Bone >= Bones::Arm(0))
		{
			for (int Step = 0, Node = Each.Node; Step < Each.Between; ++Step)
			{
				Node = Skeleton.Nodes[Node].Parent;
				Lead = Locals[Node].Rotation * Lead;
			}
			const int Side = Each.Bone < Bones::Arm(1) ? 0 : 1;
			const bool bFinger = Each.Bone - Bones::Arm(Side) > Bones::Hand;
			const Quat Wanted =
				SwapUnrealAxes(Inverse(Skeleton.TPose[Each.ParentNode]) * Rotation * Skeleton.TPose[Each.Node]);
			Local.Rotation = Mix(Local.Rotation, Each.bStray || Each.Between > 0 ? Inverse(Lead) * Wanted : Wanted,
				Weighted(bFinger ? Settings.Fingers[Side] : Settings.Arms[Side]));
		}
	}
}
} // namespace Kinesic
