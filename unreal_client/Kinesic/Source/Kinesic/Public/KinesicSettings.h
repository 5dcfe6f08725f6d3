#pragma once

#include "CoreMinimal.h"
#include "Engine/DeveloperSettings.h"

#include "KinesicSettings.generated.h"

UCLASS(Config = Game, DefaultConfig, meta = (DisplayName = "Kinesic"))
class KINESIC_API UKinesicSettings : public UDeveloperSettings
{
	GENERATED_BODY()

public:
	virtual FName GetCategoryName() const override { return TEXT("Plugins"); }

	/** The daemon's address. Its path names the scene. Clear it in a game that plays only baked clips. */
	UPROPERTY(Config, EditAnywhere, Category = "Connection")
	FString Url = TEXT("ws://127.0.0.1:7447");

	/** Saved in DefaultGame.ini, and shipped with the game. Give a real secret to Connect instead. */
	UPROPERTY(Config, EditAnywhere, Category = "Connection")
	FString Token;

	/** A `kinesic` executable, from the project's folder, to start with the game and use instead of Url. Desktops only. */
	UPROPERTY(Config, EditAnywhere, Category = "Daemon")
	FString DaemonExecutable;

	/** More options for `kinesic serve`, such as --backend cpu. */
	UPROPERTY(Config, EditAnywhere, Category = "Daemon")
	FString DaemonArguments;

	/** Play Line finds the clip for gate/halt at ClipFolder/gate/halt. */
	UPROPERTY(Config, EditAnywhere, Category = "Baked Lines")
	FString ClipFolder = TEXT("/Game/Gestures");

	/** Play Line finds the sound in the same way. Clear it to play no sound. */
	UPROPERTY(Config, EditAnywhere, Category = "Baked Lines")
	FString SoundFolder = TEXT("/Game/Voices");
};
