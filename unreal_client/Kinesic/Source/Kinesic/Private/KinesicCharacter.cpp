// The component's life cycle, verbs and events. KinesicCharacterSound.cpp has what concerns sound.
#include "KinesicCharacter.h"

#include "Components/AudioComponent.h"
#include "Components/SkeletalMeshComponent.h"
#include "Engine/GameInstance.h"
#include "Engine/World.h"
#include "GameFramework/Actor.h"
#include "KinesicCore/Session.h"
#include "KinesicText.h"
#include "Misc/App.h"
#include "Misc/Guid.h"

UKinesicCharacter::UKinesicCharacter()
{
	PrimaryComponentTick.bCanEverTick = true;
	PrimaryComponentTick.bTickEvenWhenPaused = true;
	PrimaryComponentTick.TickGroup = TG_PrePhysics;
}

Kinesic::Session* UKinesicCharacter::FindSession() const
{
	const UGameInstance* Game = GetWorld() ? GetWorld()->GetGameInstance() : nullptr;
	const UKinesicSubsystem* Subsystem = Game ? Game->GetSubsystem<UKinesicSubsystem>() : nullptr;
	return Subsystem ? Subsystem->GetSession() : nullptr;
}

Kinesic::Character* UKinesicCharacter::Join()
{
	if (Kinesic::Session* Session = Speaker || bLeft ? nullptr : FindSession())
	{
		const FString Name = CharacterName.TrimStartAndEnd();
		Speaker = Session->AddCharacter({Kinesic::ToUtf8(Name.IsEmpty() ? FGuid::NewGuid().ToString() : Name), Seed, bIdle});
		PassSettings();
		// What is left at its default is left to whoever else directs this character.
		if (Style != TEXT("neutral"))
		{
			SetStyle(Style);
		}
		if (Intensity != 1.0f)
		{
			SetIntensity(Intensity);
		}
	}
	return Speaker.get();
}

void UKinesicCharacter::PassSettings()
{
	Speaker->Playback->Settings = {FadeInS, FadeOutS, LatencyS, OnAudio.IsBound(), bPlayAudio};
}

void UKinesicCharacter::BeginPlay()
{
	bLeft = false;
	Super::BeginPlay();
	Join();
	TArray<USkeletalMeshComponent*> Meshes;
	GetOwner()->GetComponents(Meshes);
	for (USkeletalMeshComponent* Mesh : Meshes)
	{
		Mesh->AddTickPrerequisiteComponent(this);
	}
}

void UKinesicCharacter::EndPlay(const EEndPlayReason::Type EndPlayReason)
{
	if (Kinesic::Session* Session = Speaker ? FindSession() : nullptr)
	{
		Session->RemoveCharacter(Speaker);
	}
	if (IsValid(AudioComponent) && (bVoiceOn || bClipSoundOn))
	{
		AudioComponent->Stop();
	}
	Speaker = nullptr;
	Voice = nullptr;
	ClipSound = nullptr;
	bVoiceOn = bClipSoundOn = false;
	bLeft = true;
	Super::EndPlay(EndPlayReason);
}

void UKinesicCharacter::TickComponent(float DeltaTime, ELevelTick TickType, FActorComponentTickFunction* ThisTickFunction)
{
	Super::TickComponent(DeltaTime, TickType, ThisTickFunction);
	if (!Speaker)
	{
		return;
	}
	// An event may destroy the actor.
	const std::shared_ptr<Kinesic::Player> Playback = Speaker->Playback;
	// Speech does not slow down with the game's time.
	const float DeltaS = static_cast<float>(FApp::GetDeltaTime());
	const bool bPausedNow = bPausedByCall || GetWorld()->IsPaused();
	PassSettings();
	Playback->SetPaused(bPausedNow);
	Playback->Advance(DeltaS);
	TendSound(DeltaS, bPausedNow);
	EaseLook(DeltaTime);

	// Those that handlers cause wait for the next frame, so that one that retries a failed line cannot spin.
	const std::size_t Count = Playback->Events.size();
	for (std::size_t At = 0; At < Count && Speaker; ++At)
	{
		const Kinesic::Event Event = std::move(Playback->Events[At]);
		Announce(Event, *Playback);
	}
	Playback->Events.erase(Playback->Events.begin(), Playback->Events.begin() + static_cast<std::ptrdiff_t>(Count));
}

void UKinesicCharacter::Announce(const Kinesic::Event& Event, const Kinesic::Player& Playback)
{
	const Kinesic::Line* Subject = Event.Subject.get();
	const FString Line = Subject ? Kinesic::ToUnreal(Subject->Name) : FString();
	switch (Event.Kind)
	{
	case Kinesic::EventKind::LineStarted:
		OnLineStarted.Broadcast(Line, Kinesic::ToUnreal(Subject->Text));
		break;
	case Kinesic::EventKind::Word:
		OnWord.Broadcast(Line, Kinesic::ToUnreal(Subject->Words[Event.Index].Text));
		break;
	case Kinesic::EventKind::Gesture:
		OnGesture.Broadcast(Line, Kinesic::ToUnreal(Subject->Cues[Event.Index].Gesture));
		break;
	case Kinesic::EventKind::LineEnded:
		if (Line == ClipLine && bClipSoundOn && Subject->Reason != Kinesic::EndReason::Finished && IsValid(AudioComponent))
		{
			AudioComponent->Stop();
		}
		OnLineEnded.Broadcast(Line, static_cast<EKinesicEndReason>(Subject->Reason));
		break;
	case Kinesic::EventKind::Audio:
		OnAudio.Broadcast(Line,
			TArray<uint8>(reinterpret_cast<const uint8*>(Event.Content.data()), static_cast<int32>(Event.Content.size())),
			Subject->SampleRate, static_cast<float>(Event.StartS), static_cast<float>(Playback.GetDelayS(*Subject, Event.StartS)));
		break;
	case Kinesic::EventKind::Warning:
		UE_LOG(LogKinesic, Warning, TEXT("%s: %s"), *GetOwner()->GetName(), *Kinesic::ToUnreal(Event.Content));
		break;
	default:
		UE_LOG(LogKinesic, Error, TEXT("%s: %s"), *GetOwner()->GetName(), *Kinesic::ToUnreal(Event.Content));
		OnError.Broadcast(Kinesic::ToUnreal(Event.Code), Kinesic::ToUnreal(Event.Content));
	}
}

void UKinesicCharacter::EaseLook(float DeltaS)
{
	constexpr float FadePerS = 2.5f, FollowPerS = 8.0f;
	const bool bLooking = IsValid(LookAtTarget);
	if (bLooking)
	{
		const FVector Target = LookAtTarget->GetComponentLocation();
		LookPoint = LookFade > 0 ? FMath::VInterpTo(LookPoint, Target, DeltaS, FollowPerS) : Target;
	}
	LookFade = Kinesic::Clamped(LookFade + (bLooking ? FadePerS : -FadePerS) * DeltaS, 0.0f, 1.0f);
}

float UKinesicCharacter::GetLook(FVector& OutPoint) const
{
	OutPoint = LookPoint;
	return LookAtWeight * Kinesic::Eased(LookFade);
}

const Kinesic::Player* UKinesicCharacter::GetPlayback() const
{
	return Speaker ? Speaker->Playback.get() : nullptr;
}

bool UKinesicCharacter::GetCurrentLine(FString& Line, float& PositionS) const
{
	const Kinesic::Line* Current = Speaker ? Speaker->Playback->GetCurrent() : nullptr;
	const bool bSpeaking = Current && !Current->bIdle;
	Line = bSpeaking ? Kinesic::ToUnreal(Current->Name) : FString();
	PositionS = bSpeaking ? static_cast<float>(Current->PositionS) : 0.0f;
	return bSpeaking;
}

FString UKinesicCharacter::SayFile(const FString& Text, const TArray<uint8>& FileBytes)
{
	return Join() ? Kinesic::ToUnreal(Speaker->Say(Kinesic::ToUtf8(Text), Kinesic::ViewOf(FileBytes), {"file"})) : FString();
}

FString UKinesicCharacter::Speak(const FString& Text, int32 SampleRate, int32 Channels, bool bListening)
{
	return Join() ? Kinesic::ToUnreal(Speaker->Speak(Kinesic::ToUtf8(Text), {"pcm16", SampleRate, Channels}, bListening)) : FString();
}

void UKinesicCharacter::Push(const FString& Line, const TArray<uint8>& Pcm16)
{
	if (Join())
	{
		Speaker->Push(Kinesic::ToUtf8(Line), Kinesic::ViewOf(Pcm16));
	}
}

void UKinesicCharacter::Close(const FString& Line)
{
	if (Join())
	{
		Speaker->Close(Kinesic::ToUtf8(Line));
	}
}

void UKinesicCharacter::Interrupt()
{
	if (Join())
	{
		Speaker->Interrupt();
	}
}

void UKinesicCharacter::Gesture(const FString& Name)
{
	if (Join())
	{
		Speaker->Gesture(Kinesic::ToUtf8(Name.TrimStartAndEnd().ToLower()));
	}
}

void UKinesicCharacter::SetLinePosition(const FString& Line, float PositionS)
{
	if (Join())
	{
		Speaker->Playback->SetHostPosition(Kinesic::ToUtf8(Line), PositionS);
	}
}

void UKinesicCharacter::SetPaused(bool bInPaused)
{
	bPausedByCall = bInPaused;
	if (IsValid(AudioComponent))
	{
		AudioComponent->SetPaused(bInPaused);
	}
}

void UKinesicCharacter::SetStyle(const FString& NewStyle)
{
	Style = NewStyle.TrimStartAndEnd().ToLower();
	if (Join())
	{
		Speaker->Direct("style", Style.IsEmpty() ? std::string("neutral") : Kinesic::ToUtf8(Style));
	}
}

void UKinesicCharacter::SetIntensity(float NewIntensity)
{
	Intensity = Kinesic::Clamped(NewIntensity, 0.0f, 2.0f);
	if (Join())
	{
		Speaker->Direct("intensity", Intensity);
	}
}

void UKinesicCharacter::SetMood(float Valence, float Arousal, float Dominance)
{
	if (Join())
	{
		Speaker->Direct("valence", Kinesic::Clamped(Valence, -1.0f, 1.0f));
		Speaker->Direct("arousal", Kinesic::Clamped(Arousal, -1.0f, 1.0f));
		Speaker->Direct("dominance", Kinesic::Clamped(Dominance, -1.0f, 1.0f));
	}
}

void UKinesicCharacter::SetHands(EKinesicHand Leading, EKinesicHand Busy)
{
	const std::string_view Names[] = {"", "left", "right", "both"};
	if (Join())
	{
		Speaker->Direct("handedness", Names[static_cast<int>(Leading == EKinesicHand::Neither ? EKinesicHand::Both : Leading)]);
		Speaker->Direct("busy_hand", Names[static_cast<int>(Busy)]);
	}
}

void UKinesicCharacter::SetGestureRules(const TArray<FString>& Banned, bool bAutoGestures)
{
	std::vector<std::string> Names;
	for (const FString& Name : Banned)
	{
		Names.push_back(Kinesic::ToUtf8(Name.TrimStartAndEnd().ToLower()));
	}
	if (Join())
	{
		Speaker->Direct("banned", Names);
		Speaker->DirectFlag("auto_gestures", bAutoGestures);
	}
}
