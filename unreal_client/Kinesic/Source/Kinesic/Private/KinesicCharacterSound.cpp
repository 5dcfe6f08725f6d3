// The part of UKinesicCharacter that reads and plays sounds.
#include "Components/AudioComponent.h"
#include "DSP/AlignedBuffer.h"
#include "GameFramework/Actor.h"
#include "KinesicCharacter.h"
#include "KinesicClip.h"
#include "KinesicCore/Character.h"
#include "KinesicSettings.h"
#include "KinesicText.h"
#include "KinesicVoice.h"
#include "Sound/SoundWave.h"
#include "Sound/SoundWaveProxyReader.h"

FString UKinesicCharacter::Say(const FString& Text, USoundWave* Sound)
{
	if (!Join())
	{
		return FString();
	}
	if (!Sound)
	{
		return Kinesic::ToUnreal(Speaker->Say(Kinesic::ToUtf8(Text)));
	}
	// The parts of a streamed wave that are not in memory would be read as silence.
	const std::string SoundName = Kinesic::ToUtf8(Sound->GetName());
	if (Sound->GetLoadingBehavior() != ESoundWaveLoadingBehavior::ForceInline)
	{
		return Kinesic::ToUnreal(Speaker->Refuse("to say " + SoundName + ", set its Loading Behavior Override to Force Inline"));
	}
	// A wave that has never played may not have loaded its compressed data.
	Sound->InitAudioResource(Sound->GetRuntimeFormat());
	// Newer engines deprecate the proxy, for a type that 5.3 lacks.
	PRAGMA_DISABLE_DEPRECATION_WARNINGS
	const auto Proxy = Sound->CreateSoundWaveProxy();
	TUniquePtr<FSoundWaveProxyReader> Reader;
	if (Proxy.IsValid())
	{
		Reader = FSoundWaveProxyReader::Create(Proxy.ToSharedRef(), FSoundWaveProxyReader::FSettings());
	}
	PRAGMA_ENABLE_DEPRECATION_WARNINGS
	Audio::FAlignedFloatBuffer Samples;
	if (Reader.IsValid())
	{
		Samples.AddZeroed(Reader->GetNumFramesInWave() * Reader->GetNumChannels());
	}
	// What does not decode is left as silence. A codec may drop its last block, but no more than that.
	constexpr int32 BlockFrames = 4096;
	const int32 Decoded = Samples.Num() > 0 ? Reader->PopAudio(Samples) : 0;
	if (Decoded == 0 || Decoded < Samples.Num() - BlockFrames * Reader->GetNumChannels())
	{
		return Kinesic::ToUnreal(Speaker->Refuse("cannot decode " + SoundName));
	}
	const Kinesic::AudioFormat Format{
		"float32", static_cast<int>(Reader->GetSampleRate() + 0.5f), static_cast<int>(Reader->GetNumChannels())};
	return Kinesic::ToUnreal(Speaker->Say(Kinesic::ToUtf8(Text), Kinesic::ViewOf(Samples), Format));
}

FString UKinesicCharacter::Play(UKinesicClip* Clip, USoundBase* Sound, float LeadInS)
{
	if (!Join())
	{
		return FString();
	}
	const std::shared_ptr<const Kinesic::Clip> Baked = Clip ? Clip->Unpack() : nullptr;
	if (!Baked)
	{
		return Kinesic::ToUnreal(Speaker->Refuse("there is no clip to play"));
	}
	if (bClipSoundOn && IsValid(AudioComponent))
	{
		AudioComponent->Stop();
	}
	ClipLine = Kinesic::ToUnreal(Speaker->Play(Baked));
	ClipSound = Sound;
	ClipLeadInS = LeadInS;
	bClipSoundOn = false;
	return ClipLine;
}

/** The asset that a file named Id becomes, if it is imported into Folder with its subfolders. */
static FString AssetPathOfLine(const FString& Folder, const FString& Id)
{
	std::string Path = Kinesic::ToUtf8(Id.TrimStartAndEnd());
	for (char& Letter : Path)
	{
		const bool bIllegal = std::string_view("\"' ,.:|&!~@#(){}[]=;^%$`").find(Letter) != std::string_view::npos;
		Letter = bIllegal ? '_' : Letter == '\\' ? '/' : Letter;
	}
	return Folder / Kinesic::ToUnreal(Path + "." + Path.substr(Path.rfind('/') + 1));
}

FString UKinesicCharacter::PlayLine(const FString& Id, float LeadInS)
{
	const UKinesicSettings* Settings = GetDefault<UKinesicSettings>();
	const FString ClipPath = AssetPathOfLine(Settings->ClipFolder, Id);
	UKinesicClip* Clip = LoadObject<UKinesicClip>(nullptr, *ClipPath);
	if (!Clip && Join())
	{
		return Kinesic::ToUnreal(Speaker->Refuse("there is no clip at " + Kinesic::ToUtf8(ClipPath) +
			"; in a packaged game, is its folder among the Additional Asset Directories to Cook?"));
	}
	// The engine logs a sound that is missing, and the gestures still play.
	const bool bSilent = Settings->SoundFolder.IsEmpty();
	return Play(Clip, bSilent ? nullptr : LoadObject<USoundBase>(nullptr, *AssetPathOfLine(Settings->SoundFolder, Id)), LeadInS);
}

void UKinesicCharacter::StartSound(USoundBase* Sound)
{
	if (!IsValid(AudioComponent))
	{
		AudioComponent = NewObject<UAudioComponent>(GetOwner());
		AudioComponent->bAutoActivate = false;
		AudioComponent->AttenuationSettings = Attenuation;
		AudioComponent->SetupAttachment(GetOwner()->GetRootComponent());
		AudioComponent->RegisterComponent();
	}
	AudioComponent->Stop();
	AudioComponent->OnAudioPlaybackPercentNative.RemoveAll(this);
	bVoiceOn = Sound == Voice;
	bClipSoundOn = !bVoiceOn;
	Speaker->Playback->SetPullable(bVoiceOn);
	if (bClipSoundOn)
	{
		ClipSoundS = 0;
		AudioComponent->OnAudioPlaybackPercentNative.AddUObject(this, &UKinesicCharacter::HandlePlaybackPercent);
	}
	AudioComponent->SetSound(Sound);
	AudioComponent->Play();
}

/** A clip's sound is its clock. Out of earshot there are no reports, and the clip runs on by itself. */
void UKinesicCharacter::HandlePlaybackPercent(const UAudioComponent* Component, const USoundWave* Wave, const float Fraction)
{
	const float SoundS = Wave ? Fraction * Wave->Duration : 0.0f;
	// A late report from the sound before this one would throw the clip far ahead.
	const Kinesic::Line* Current = Speaker ? Speaker->Playback->GetCurrent() : nullptr;
	if (Current && SoundS > ClipSoundS && ClipLeadInS + SoundS < Current->PositionS + 0.5)
	{
		ClipSoundS = SoundS;
		SetLinePosition(ClipLine, ClipLeadInS + SoundS - LatencyS);
	}
}

void UKinesicCharacter::TendSound(float DeltaS, bool bPausedNow)
{
	constexpr float LingerS = 1, RetryS = 0.5f;
	Kinesic::Player& Playback = *Speaker->Playback;
	if (bPausedNow)
	{
		return;
	}
	if (ClipSound && !Playback.IsPlayingClip())
	{
		ClipSound = nullptr;
	}
	if (ClipSound && Playback.GetCurrent()->PositionS >= ClipLeadInS - LatencyS)
	{
		StartSound(ClipSound);
		ClipSound = nullptr;
	}

	SinceVoiceStartS += DeltaS;
	SilenceS = Playback.HasVoice() ? 0 : SilenceS + DeltaS;
	// The mixer may take the voice away, for sounds that matter more.
	const bool bLost = SinceVoiceStartS > RetryS && !(IsValid(AudioComponent) && AudioComponent->IsPlaying());
	if (Playback.HasVoice() && (!bVoiceOn || bLost))
	{
		if (!Voice)
		{
			UKinesicVoice* Made = NewObject<UKinesicVoice>(this);
			Made->Source = Speaker->Playback;
			Voice = Made;
		}
		StartSound(Voice);
		SinceVoiceStartS = 0;
	}
	else if (bVoiceOn && SilenceS > LingerS)
	{
		// A crowd's silent voices would use up the mixer's channels.
		bVoiceOn = false;
		Playback.SetPullable(false);
		if (IsValid(AudioComponent))
		{
			AudioComponent->Stop();
		}
	}
}
