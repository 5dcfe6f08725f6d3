#pragma once

#include "CoreMinimal.h"
#include "Sound/SoundWaveProcedural.h"

#include <memory>

#include "KinesicVoice.generated.h"

namespace Kinesic
{
class Player;
}

/** A character's voice. The mixer pulls it from the player, and the blocks that it takes are the player's clock. */
UCLASS()
class UKinesicVoice : public USoundWaveProcedural
{
	GENERATED_BODY()

public:
	UKinesicVoice(const FObjectInitializer& ObjectInitializer);

	virtual int32 OnGeneratePCMAudio(TArray<uint8>& OutAudio, int32 NumSamples) override;

	/** Set once, before it plays. */
	std::shared_ptr<Kinesic::Player> Source;
};
