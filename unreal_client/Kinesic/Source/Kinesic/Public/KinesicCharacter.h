#pragma once

#include "Components/ActorComponent.h"
#include "CoreMinimal.h"
#include "KinesicSubsystem.h"

#include <memory>

#include "KinesicCharacter.generated.h"

class UAudioComponent;
class UKinesicClip;
class USceneComponent;
class USoundAttenuation;
class USoundBase;
class USoundWave;

namespace Kinesic
{
class Character;
class Player;
struct Event;
}

UENUM(BlueprintType)
enum class EKinesicEndReason : uint8
{
	Finished,
	Interrupted,
	Failed,
};

UENUM(BlueprintType)
enum class EKinesicHand : uint8
{
	Neither,
	Left,
	Right,
	Both,
};

DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FKinesicTextEvent, const FString&, Line, const FString&, Text);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FKinesicGestureEvent, const FString&, Line, const FString&, Gesture);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_TwoParams(FKinesicEndEvent, const FString&, Line, EKinesicEndReason, Reason);
DECLARE_DYNAMIC_MULTICAST_DELEGATE_FiveParams(
	FKinesicAudioEvent, const FString&, Line, const TArray<uint8>&, Pcm16, int32, SampleRate, float, StartS, float, DelayS);

/**
 * Makes its actor speak and gesture. A Kinesic Gestures node in the actor's Animation Blueprint shows the motion.
 * Whatever makes a line returns the line's name, and that line then ends exactly once.
 */
UCLASS(ClassGroup = (Kinesic), meta = (BlueprintSpawnableComponent))
class KINESIC_API UKinesicCharacter : public UActorComponent
{
	GENERATED_BODY()

public:
	UKinesicCharacter();

	virtual void BeginPlay() override;
	virtual void EndPlay(const EEndPlayReason::Type EndPlayReason) override;
	virtual void TickComponent(float DeltaTime, ELevelTick TickType, FActorComponentTickFunction* ThisTickFunction) override;

	/** Gestures to a text, which may hold tags such as [wave], and plays the sound if there is one. It waits its turn. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	FString Say(const FString& Text, USoundWave* Sound = nullptr);

	/** Says the bytes of a WAV, FLAC, MP3 or Ogg file, as a TTS service returns them. The text may be empty. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	FString SayFile(const FString& Text, const TArray<uint8>& FileBytes);

	/** Opens a live line, which takes Push until Close. With Listening, the audio is someone else's and is not played. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	FString Speak(const FString& Text, int32 SampleRate = 24000, int32 Channels = 1, bool bListening = false);

	/** Adds 16-bit PCM to a live line, in pieces of any size. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void Push(const FString& Line, const TArray<uint8>& Pcm16);

	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void Close(const FString& Line);

	/** Interrupts and plays a baked clip, with no daemon. LeadInS is the --lead-in that it was baked with. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	FString Play(UKinesicClip* Clip, USoundBase* Sound = nullptr, float LeadInS = 0.0f);

	/** Plays the clip and the sound that have this id in the project's Clip Folder and Sound Folder. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	FString PlayLine(const FString& Id, float LeadInS = 0.0f);

	/** Stops the current line at once, and drops those that wait. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void Interrupt();

	/** Makes a named gesture now, over any line but a baked one. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void Gesture(const FString& Name);

	/** For a voice that FMOD, Wwise or Sequencer plays: call it every frame. It may jump. Relayed sound is then muted. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void SetLinePosition(const FString& Line, float PositionS);

	/** The game's own pause needs no call. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic")
	void SetPaused(bool bInPaused);

	/** Returns whether a line is being heard, and how far it has got. */
	UFUNCTION(BlueprintPure, Category = "Kinesic")
	bool GetCurrentLine(FString& Line, float& PositionS) const;

	UFUNCTION(BlueprintCallable, Category = "Kinesic|Direction")
	void SetStyle(const FString& NewStyle);

	UFUNCTION(BlueprintCallable, Category = "Kinesic|Direction")
	void SetIntensity(float NewIntensity);

	/** Each from -1 to 1, added to the style's own. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic|Direction")
	void SetMood(float Valence, float Arousal, float Dominance);

	/** Which hand does most of the talking, and which is holding something. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic|Direction")
	void SetHands(EKinesicHand Leading = EKinesicHand::Right, EKinesicHand Busy = EKinesicHand::Neither);

	/** Which named gestures never play, and whether words choose gestures without a tag. */
	UFUNCTION(BlueprintCallable, Category = "Kinesic|Direction", meta = (AutoCreateRefTerm = "Banned"))
	void SetGestureRules(const TArray<FString>& Banned, bool bAutoGestures = true);

	/** For the anim node. Null unless the game is running. */
	const Kinesic::Player* GetPlayback() const;
	/** For the anim node: the eased look-at weight, and the point in the world. */
	float GetLook(FVector& OutPoint) const;

	/** The name by which other programs make this character speak. If empty, it gets one of its own. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic", meta = (ExposeOnSpawn = true))
	FString CharacterName;

	/** The same seed gives the same performance. -1 is a new one each time. */
	UPROPERTY(EditAnywhere, BlueprintReadOnly, Category = "Kinesic", meta = (ClampMin = -1))
	int32 Seed = -1;

	/** neutral, calm, excited, angry, sad, confident, nervous or formal. */
	UPROPERTY(EditAnywhere, BlueprintReadOnly, Category = "Kinesic")
	FString Style = TEXT("neutral");

	UPROPERTY(EditAnywhere, BlueprintReadOnly, Category = "Kinesic", meta = (ClampMin = 0, ClampMax = 2))
	float Intensity = 1.0f;

	/** Between lines, play Kinesic's own idling instead of fading to the game's animation. */
	UPROPERTY(EditAnywhere, BlueprintReadOnly, Category = "Kinesic")
	bool bIdle = false;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic", meta = (ClampMin = 0))
	float FadeInS = 0.25f;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic", meta = (ClampMin = 0))
	float FadeOutS = 0.5f;

	/** What the head turns to, such as the player's camera. */
	UPROPERTY(BlueprintReadWrite, Transient, Category = "Kinesic")
	TObjectPtr<USceneComponent> LookAtTarget;

	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic", meta = (ClampMin = 0, ClampMax = 1))
	float LookAtWeight = 1.0f;

	/** Turn it off where another program plays the daemon's lines. They then follow that program's clock. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic|Audio")
	bool bPlayAudio = true;

	/** How long after the mixer takes a sample it is heard. Raise it if the hands lead the voice, as over Bluetooth. */
	UPROPERTY(EditAnywhere, BlueprintReadWrite, Category = "Kinesic|Audio", meta = (ClampMin = 0, ClampMax = 0.5))
	float LatencyS = 0.04f;

	/** Places the voice in the world. Without it, the voice is heard everywhere. */
	UPROPERTY(EditAnywhere, BlueprintReadOnly, Category = "Kinesic|Audio")
	TObjectPtr<USoundAttenuation> Attenuation;

	/** What plays the voice. Set it before the first line to use your own. Otherwise one is made on the actor's root. */
	UPROPERTY(BlueprintReadWrite, Transient, Category = "Kinesic|Audio")
	TObjectPtr<UAudioComponent> AudioComponent;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicTextEvent OnLineStarted;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicTextEvent OnWord;

	/** When a named gesture's stroke lands. */
	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicGestureEvent OnGesture;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicEndEvent OnLineEnded;

	/** For lip-sync: mono PCM as it arrives, where in the line it starts, and how long until that is heard. */
	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicAudioEvent OnAudio;

	UPROPERTY(BlueprintAssignable, Category = "Kinesic")
	FKinesicErrorEvent OnError;

private:
	/** Joins the session if need be, since another actor's BeginPlay may come before ours. */
	Kinesic::Character* Join();
	Kinesic::Session* FindSession() const;
	void PassSettings();
	void Announce(const Kinesic::Event& Event, const Kinesic::Player& Playback);
	void TendSound(float DeltaS, bool bPausedNow);
	void StartSound(USoundBase* Sound);
	void HandlePlaybackPercent(const UAudioComponent* Component, const USoundWave* Wave, const float Fraction);
	void EaseLook(float DeltaS);

	std::shared_ptr<Kinesic::Character> Speaker;
	bool bLeft = false;
	bool bPausedByCall = false;

	UPROPERTY(Transient)
	TObjectPtr<USoundBase> Voice;
	bool bVoiceOn = false;
	/** Since the voice was last needed, and since it was last started. */
	float SilenceS = 0, SinceVoiceStartS = 0;

	UPROPERTY(Transient)
	TObjectPtr<USoundBase> ClipSound;
	FString ClipLine;
	bool bClipSoundOn = false;
	float ClipLeadInS = 0, ClipSoundS = 0;

	FVector LookPoint = FVector::ZeroVector;
	float LookFade = 0;
};
