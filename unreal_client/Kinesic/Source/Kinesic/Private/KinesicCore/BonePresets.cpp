#include "BonePresets.h"

namespace Kinesic
{
namespace
{
/** In a name, '*' stands for the side and '#' for the joint of the finger. */
struct PresetNames
{
	const char* Trunk[6];
	const char* Thigh;
	const char* Arm[4];
	const char* Fingers[5];
	const char* Sides[2];
	const char* Joints[3];
};

constexpr PresetNames MannequinNames(const char* Chest, const char* UpperChest)
{
	return {{"pelvis", "spine_01", Chest, UpperChest, "neck_01", "head"}, "thigh_*",
		{"clavicle_*", "upperarm_*", "lowerarm_*", "hand_*"},
		{"thumb_#_*", "index_#_*", "middle_#_*", "ring_#_*", "pinky_#_*"}, {"l", "r"}, {"01", "02", "03"}};
}

/** In the order of BonePreset, after Auto. */
constexpr PresetNames AllPresetNames[] = {
	MannequinNames("spine_03", "spine_05"),
	MannequinNames("spine_03", "spine_05"),
	MannequinNames("spine_02", "spine_03"),
	{{"Hips", "Spine", "Spine1", "Spine2", "Neck", "Head"}, "*UpLeg", {"*Shoulder", "*Arm", "*ForeArm", "*Hand"},
		{"*HandThumb#", "*HandIndex#", "*HandMiddle#", "*HandRing#", "*HandPinky#"}, {"Left", "Right"},
		{"1", "2", "3"}},
	{{"Base_Hip", "Base_Waist", "Base_Spine01", "Base_Spine02", "Base_NeckTwist01", "Base_Head"}, "Base_*_Thigh",
		{"Base_*_Clavicle", "Base_*_Upperarm", "Base_*_Forearm", "Base_*_Hand"},
		{"Base_*_Thumb#", "Base_*_Index#", "Base_*_Mid#", "Base_*_Ring#", "Base_*_Pinky#"}, {"L", "R"},
		{"1", "2", "3"}},
	{{"Pelvis", "Spine", "Spine1", "Spine2", "Neck", "Head"}, "*_Thigh",
		{"*_Clavicle", "*_UpperArm", "*_Forearm", "*_Hand"},
		{"*_Finger0#", "*_Finger1#", "*_Finger2#", "*_Finger3#", "*_Finger4#"}, {"L", "R"}, {"", "1", "2"}},
	{{"C_Hips", "C_Spine", "C_Chest", "C_UpperChest", "C_Neck", "C_Head"}, "*_UpperLeg",
		{"*_Shoulder", "*_UpperArm", "*_LowerArm", "*_Hand"},
		{"*_Thumb#", "*_Index#", "*_Middle#", "*_Ring#", "*_Little#"}, {"L", "R"}, {"1", "2", "3"}},
};

/** The node with this name, or else the one with the shortest prefix before it. */
int FindNamedNode(const std::vector<std::string>& Names, std::string_view Pattern, const char* Side, const char* Joint)
{
	std::string Wanted;
	for (const char Letter : Pattern)
	{
		Wanted += Letter == '*' ? Side : Letter == '#' ? Joint : std::string(1, Letter);
	}
	int Best = -1;
	for (int Node = 0; Node < static_cast<int>(Names.size()); ++Node)
	{
		const std::string_view Name = Names[Node];
		const std::size_t Prefix = Name.size() - Wanted.size();
		if (Name.size() >= Wanted.size() && (Prefix == 0 || Name[Prefix - 1] == '_') &&
			EqualIgnoringCase(Name.substr(Prefix), Wanted) && (Best < 0 || Name.size() < Names[Best].size()))
		{
			Best = Node;
		}
	}
	return Best;
}

BoneMap MapWithPreset(const std::vector<std::string>& Names, const PresetNames& Preset)
{
	BoneMap Map;
	Map.fill(-1);
	for (int Bone = Bones::Hips; Bone <= Bones::Head; ++Bone)
	{
		Map[Bone] = FindNamedNode(Names, Preset.Trunk[Bone], "", "");
	}
	for (int Side = 0; Side < 2; ++Side)
	{
		Map[Bones::Leg(Side)] = FindNamedNode(Names, Preset.Thigh, Preset.Sides[Side], "");
		for (int Offset = 0; Offset < Bones::PerArm; ++Offset)
		{
			const int InHand = Offset - Bones::Thumb;
			Map[Bones::Arm(Side) + Offset] = InHand < 0
				? FindNamedNode(Names, Preset.Arm[Offset], Preset.Sides[Side], "")
				: FindNamedNode(Names, Preset.Fingers[InHand / 3], Preset.Sides[Side], Preset.Joints[InHand % 3]);
		}
	}
	return Map;
}
} // namespace

BoneMap MapBones(const std::vector<std::string>& NodeNames, BonePreset Preset)
{
	// Importers turn the spaces and colons of a name into hyphens or underscores.
	std::vector<std::string> Names = NodeNames;
	for (std::string& Name : Names)
	{
		for (char& Letter : Name)
		{
			Letter = std::string_view(" :-.|").find(Letter) == std::string_view::npos ? Letter : '_';
		}
	}
	if (Preset != BonePreset::Auto)
	{
		return MapWithPreset(Names, AllPresetNames[static_cast<int>(Preset) - 1]);
	}
	BoneMap Best{};
	int MostFound = -1;
	for (const PresetNames& Each : AllPresetNames)
	{
		const BoneMap Map = MapWithPreset(Names, Each);
		int Found = 0;
		for (const int Node : Map)
		{
			Found += Node >= 0 ? 1 : 0;
		}
		if (Found > MostFound)
		{
			Best = Map;
			MostFound = Found;
		}
	}
	return Best;
}
} // namespace Kinesic
