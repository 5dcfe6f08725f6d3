// The same calibration as kinesic.rig.calibration.
#include "Rig.h"

namespace Kinesic
{
Transform Compose(const Transform& Parent, const Transform& Child)
{
	const auto Scaled = [&Parent](Vec3 V) { return Vec3{V.X * Parent.Scale.X, V.Y * Parent.Scale.Y, V.Z * Parent.Scale.Z}; };
	return {Parent.Translation + Rotate(Parent.Rotation, Scaled(Child.Translation)), Parent.Rotation * Child.Rotation,
		Scaled(Child.Scale)};
}

Transform RelativeTo(const Transform& Parent, const Transform& Whole)
{
	// Games hide a bone by scaling it to nothing.
	const auto Over = [](float Part, float Scale) { return std::fabs(Scale) > 1e-8f ? Part / Scale : 0.0f; };
	const auto Unscaled = [&](Vec3 V)
	{
		return Vec3{Over(V.X, Parent.Scale.X), Over(V.Y, Parent.Scale.Y), Over(V.Z, Parent.Scale.Z)};
	};
	const Quat Undo = Inverse(Parent.Rotation);
	return {Unscaled(Rotate(Undo, Whole.Translation - Parent.Translation)), Undo * Whole.Rotation, Unscaled(Whole.Scale)};
}

/** The nearest of the six axis directions if it is this near, and otherwise the direction itself. */
static Vec3 SnapToAxis(Vec3 Direction, float WithinDeg)
{
	Direction = Normalised(Direction);
	for (const Vec3 Axis : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}})
	{
		if (std::fabs(Dot(Direction, Axis)) >= std::cos(WithinDeg * RadPerDeg))
		{
			return Axis * (Dot(Direction, Axis) < 0 ? -1.0f : 1.0f);
		}
	}
	return Direction;
}

static std::string FindFaultInMap(const BoneMap& Map)
{
	std::string Missing;
	for (int Bone = 0; Bone < BoneCount; ++Bone)
	{
		const int InArm = Bone < Bones::Arm(0) ? -1 : (Bone - Bones::Arm(0)) % Bones::PerArm;
		const bool bRequired = Bone <= Bones::Spine || Bone == Bones::Head || (InArm > 0 && InArm <= Bones::Hand);
		if (bRequired && Map[Bone] < 0)
		{
			Missing.append(Missing.empty() ? "found no bone for " : ", ").append(Bones::Name(Bone));
		}
		for (int Other = 0; Other < Bone && Map[Bone] >= 0; ++Other)
		{
			if (Map[Other] == Map[Bone])
			{
				return std::string(Bones::Name(Other)).append(" and ").append(Bones::Name(Bone)) + " are the same bone";
			}
		}
	}
	return Missing;
}

std::string Rig::Calibrate(const std::vector<RigNode>& InNodes, const BoneMap& InMap)
{
	if (std::string Fault = FindFaultInMap(InMap); !Fault.empty())
	{
		return Fault;
	}
	Nodes = InNodes;
	Map = InMap;
	std::vector<Transform> Model;
	std::vector<Vec3> Positions;
	for (const RigNode& Node : Nodes)
	{
		Model.push_back(Node.Parent < 0 ? Node.Rest : Compose(Model[Node.Parent], Node.Rest));
		Positions.push_back(SwapUnrealAxes(Model.back().Translation));
	}
	const Vec3 Up = Positions[Map[Bones::Head]] - Positions[Map[Bones::Hips]];
	const Vec3 Across = Positions[Map[Bones::Arm(0) + Bones::UpperArm]] - Positions[Map[Bones::Arm(1) + Bones::UpperArm]];
	if (!(Length(Cross(Up, Across)) > 0))
	{
		return "the skeleton has no shape: its head and arms lie on one line or at one point";
	}
	Facing = BetweenFrames(SnapToAxis(Up, 25), SnapToAxis(Across, 8), {0, 1, 0}, {1, 0, 0});
	for (Vec3& Position : Positions)
	{
		Position = Rotate(Facing, Position);
	}

	// The trunk, clavicles and legs keep their shape, which is anatomy and not pose.
	Pose Turns;
	AimArm(0, Positions, Turns);
	AimArm(1, Positions, Turns);
	TPose.clear();
	for (const Transform& Each : Model)
	{
		TPose.push_back(Normalised(Facing * SwapUnrealAxes(Each.Rotation)));
	}
	for (int Bone = 0; Bone < BoneCount; ++Bone)
	{
		if (Map[Bone] >= 0)
		{
			TPose[Map[Bone]] = Turns[Bone] * TPose[Map[Bone]];
		}
	}
	return {};
}

/** Finds the model-space rotations that turn each bone of one arm from rest into the T-pose. */
void Rig::AimArm(int Side, const std::vector<Vec3>& Positions, Pose& Turns) const
{
	const int Arm = Bones::Arm(Side), Upper = Arm + Bones::UpperArm, Lower = Upper + 1, Hand = Upper + 2;
	const float Sign = Side == 0 ? 1.0f : -1.0f;
	const Vec3 Outward{Sign, 0, 0}, Forward{0, 0, 1};
	const auto Span = [&](int Start, int End) { return Positions[Map[End]] - Positions[Map[Start]]; };
	const float Tiny = 1e-3f * Length(Span(Bones::Hips, Bones::Head));

	// What hangs from a last bone may be its tip, or a prop or a mesh that lies anywhere.
	const auto FarthestTip = [&](int Bone, Vec3 Target)
	{
		Vec3 Farthest;
		for (int Node = Map[Bone] + 1; Node < static_cast<int>(Nodes.size()); ++Node)
		{
			int Above = Node;
			while (Above > Map[Bone])
			{
				Above = Nodes[Above].Parent;
			}
			const Vec3 Reach = Rotate(Turns[Bone], Positions[Node] - Positions[Map[Bone]]);
			if (Above == Map[Bone] && Dot(Normalised(Reach), Target) > 0.6f && Length(Reach) > Length(Farthest))
			{
				Farthest = Reach;
			}
		}
		return Farthest;
	};
	// Follows the parent, then swings the least that points the bone the right way.
	const auto Aim = [&](int Bone, int End, Vec3 Target)
	{
		Turns[Bone] = Turns[Bones::Parent(Bone)];
		if (Map[Bone] >= 0)
		{
			const Vec3 Reach = End >= 0 && Map[End] >= 0 ? Rotate(Turns[Bone], Span(Bone, End)) : FarthestTip(Bone, Target);
			Turns[Bone] = Length(Reach) > Tiny ? Between(Reach, Target) * Turns[Bone] : Turns[Bone];
		}
	};

	Aim(Upper, Lower, Outward);
	// A bent elbow shows how the upper arm is rolled. A slight bend counts only if it is roughly forward, as it may be
	// the sideways angle that every arm has.
	const Vec3 Forearm = Rotate(Turns[Upper], Normalised(Span(Lower, Hand)));
	const float Bend = std::hypot(Forearm.Y, Forearm.Z);
	if (Bend > 0.5f || (Bend > 0.2f && Forearm.Z > 0.7f * Bend))
	{
		Turns[Upper] = BetweenFrames(Span(Upper, Lower), Span(Lower, Hand), Outward, Forward);
	}
	Aim(Lower, Hand, Outward);

	const Vec3 KnucklesM[4] = {{0.09f, 0, 0.029f}, {0.092f, 0, 0.008f}, {0.087f, 0, -0.012f}, {0.079f, 0, -0.03f}};
	Vec3 Along, AlongInTPose;
	int First = -1, Last = -1;
	for (int Finger = 0; Finger < 4; ++Finger)
	{
		if (const int Knuckle = Arm + Bones::Index + 3 * Finger; Map[Knuckle] >= 0)
		{
			Along = Along + Span(Hand, Knuckle);
			AlongInTPose = AlongInTPose + Vec3{Sign * KnucklesM[Finger].X, 0, KnucklesM[Finger].Z};
			First = First < 0 ? Knuckle : First;
			Last = Knuckle;
		}
	}
	if (First != Last)
	{
		Turns[Hand] = BetweenFrames(Along, Span(Last, First), AlongInTPose, Forward);
	}
	else
	{
		Aim(Hand, Arm + Bones::Middle, Outward);
	}
	for (int Joint = 0; Joint < 15; ++Joint)
	{
		const int Bone = Arm + Bones::Thumb + Joint;
		Aim(Bone, Joint % 3 < 2 ? Bone + 1 : -1, Joint < 3 ? Normalised(Outward + Forward) : Outward);
	}
}
} // namespace Kinesic
