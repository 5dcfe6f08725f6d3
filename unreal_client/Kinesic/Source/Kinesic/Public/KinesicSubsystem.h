#pragma once

#include "Containers/Ticker.h"
#include "CoreMinimal.h"
#include "Subsystems/GameInstanceSubsystem.h"

#include <memory>

#include "KinesicSubsystem.generated.h"

class FKinesicLink;

namespace Kinesic
{
class Session;
}

DECLARE_DYNAMIC_MULTICAST_DELEGATE(FKinesicConnectionEvent);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FKinesicErrorEvent, const FString&, Code, const FString&, Message);

/** The game's one connection to the daemon. It connects as the project's settings say, and reconnects by itself. */
UCLASS()
class KINESIC_API UKinesicSubsystem : public UGameInstanceSubsystem
{
	GENERATED_BODY()

public:
	virtual void Initialize(FSubsystemCollectionBase& Collection) override;
	virtual void Deinitialize() override;

	/** Uses another daemon, or with an empty address none. Characters come along. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void Connect(const FString& Url, const FString& Token);

	/** Runs a `kinesic` executable, from the project's folder, and connects when it is ready. Desktops only. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void StartDaemon(const FString& Executable, const FString& Arguments);

	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void StopDaemon();

	UFUNCTION(BlueprintPure, Category = "Kinesic")
	bool IsConnected() const;

	/** The names that tags and Gesture may use. Empty until connected. */
	UFUNCTION(BlueprintPure, Category = "Kinesic")
	TArray<FString> GetGestureNames() const;

	UFUNCTION(BlueprintPure, Category = "Kinesic")
	TArray<FString> GetStyleNames() const;

	/** Null unless the game is running. */
	Kinesic::Session* GetSession() const;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicConnectionEvent OnConnected;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicConnectionEvent OnDisconnected;

	/** Errors that concern no one character. */
	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicErrorEvent OnError;

private:
	bool Tick(float DeltaS);

	std::shared_ptr<FKinesicLink> Link;
	FTSTicker::FDelegateHandle Ticker;
};
