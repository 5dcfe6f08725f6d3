#include "Humanoid.h"

namespace Kinesic
{
#define KINESIC_LEG(S) S "UpperLeg", S "LowerLeg", S "Foot", S "Toes"
#define KINESIC_FINGER(F) F "Proximal", F "Intermediate", F "Distal"
#define KINESIC_ARM(S) \
	S "Shoulder", S "UpperArm", S "LowerArm", S "Hand", S "ThumbMetacarpal", S "ThumbProximal", S "ThumbDistal", \
		KINESIC_FINGER(S "Index"), KINESIC_FINGER(S "Middle"), KINESIC_FINGER(S "Ring"), KINESIC_FINGER(S "Little")

std::string_view Bones::Name(int Bone)
{
	static constexpr std::string_view Names[BoneCount] = {"hips", "spine", "chest", "upperChest", "neck", "head",
		"leftEye", "rightEye", "jaw", KINESIC_LEG("left"), KINESIC_LEG("right"), KINESIC_ARM("left"),
		KINESIC_ARM("right")};
	return Names[Bone];
}

#undef KINESIC_LEG
#undef KINESIC_FINGER
#undef KINESIC_ARM

int Bones::Find(std::string_view BoneName)
{
	for (int Bone = 0; Bone < BoneCount; ++Bone)
	{
		if (EqualIgnoringCase(Name(Bone), BoneName))
		{
			return Bone;
		}
	}
	return -1;
}

bool EqualIgnoringCase(std::string_view A, std::string_view B)
{
	const auto Lower = [](char Letter) { return Letter >= 'A' && Letter <= 'Z' ? Letter - 'A' + 'a' : Letter; };
	std::size_t At = 0;
	while (At < A.size() && At < B.size() && Lower(A[At]) == Lower(B[At]))
	{
		++At;
	}
	return At == A.size() && At == B.size();
}
} // namespace Kinesic
