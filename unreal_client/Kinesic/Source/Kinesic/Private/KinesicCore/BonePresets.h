// Finding the humanoid's bones in a skeleton by their names.
#pragma once

#include "Humanoid.h"

#include <cstdint>
#include <string>
#include <vector>

namespace Kinesic
{
/** The skeleton's node for each humanoid bone, or -1. */
using BoneMap = std::array<int, BoneCount>;

enum class BonePreset : std::uint8_t { Auto, Manny, MetaHuman, UE4Mannequin, Mixamo, CharacterCreator, Biped, VRoid };

/**
 * Auto takes the preset that finds the most. Letter case, the choice of separator and prefixes such as "mixamorig:" do
 * not matter. Eyes, jaw and what lies below the thighs are not looked for, as they are never written.
 */
BoneMap MapBones(const std::vector<std::string>& NodeNames, BonePreset Preset);
} // namespace Kinesic
