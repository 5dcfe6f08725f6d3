#pragma once

#include "CoreMinimal.h"
#include "UObject/Object.h"

#include <memory>

#include "KinesicClip.generated.h"

class UAssetImportData;

namespace Kinesic
{
class Clip;
}

/** A line's gestures, from `kinesic bake`. It fits any humanoid, and plays with no daemon. */
UCLASS(BlueprintType)
class KINESIC_API UKinesicClip : public UObject
{
	GENERATED_BODY()

public:
	/** Why these bytes are no .kinesic file, or an empty string. */
	static FString FindFault(const TArray<uint8>& FileBytes);

	/** Takes the bytes of a .kinesic file. Returns false, and stays as it was, if they are none. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	bool SetBytes(const TArray<uint8>& FileBytes);

	/** Null if it holds no clip. */
	std::shared_ptr<const Kinesic::Clip> Unpack() const;

	UPROPERTY(VisibleAnywhere, BlueprintReadOnly, Category = "Kinesic")
	float DurationS = 0;

#if WITH_EDITORONLY_DATA
	UPROPERTY(VisibleAnywhere, Instanced, Category = "Import Settings")
	TObjectPtr<UAssetImportData> AssetImportData;
#endif

private:
	/** The file as it was, with its own version. */
	UPROPERTY()
	TArray<uint8> Bytes;
};
