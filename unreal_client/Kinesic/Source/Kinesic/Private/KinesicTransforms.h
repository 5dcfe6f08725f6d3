// Transforms between Unreal's types and the core's. The axes stay Unreal's.
#pragma once

#include "CoreMinimal.h"
#include "KinesicCore/Rig.h"

namespace Kinesic
{
inline Vec3 ToCore(const FVector& V) { return {static_cast<float>(V.X), static_cast<float>(V.Y), static_cast<float>(V.Z)}; }

inline Transform ToCore(const FTransform& T)
{
	const FQuat Q = T.GetRotation();
	return {ToCore(T.GetTranslation()),
		{static_cast<float>(Q.X), static_cast<float>(Q.Y), static_cast<float>(Q.Z), static_cast<float>(Q.W)},
		ToCore(T.GetScale3D())};
}

/** Scale is never changed. */
inline void WriteBack(const Transform& From, FTransform& To)
{
	To.SetRotation(FQuat(From.Rotation.X, From.Rotation.Y, From.Rotation.Z, From.Rotation.W));
	To.SetTranslation(FVector(From.Translation.X, From.Translation.Y, From.Translation.Z));
}
} // namespace Kinesic
