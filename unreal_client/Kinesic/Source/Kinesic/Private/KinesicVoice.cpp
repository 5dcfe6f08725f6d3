#include "KinesicVoice.h"

#include "AudioDefines.h"
#include "KinesicCore/Player.h"

UKinesicVoice::UKinesicVoice(const FObjectInitializer& ObjectInitializer) : Super(ObjectInitializer)
{
	SetSampleRate(Kinesic::OutputRate);
	NumChannels = 1;
	Duration = INDEFINITELY_LOOPING_DURATION;
	SoundGroup = SOUNDGROUP_Voice;
	// Otherwise a line would stop whenever the listener is out of range.
	VirtualizationMode = EVirtualizationMode::PlayWhenSilent;
}

int32 UKinesicVoice::OnGeneratePCMAudio(TArray<uint8>& OutAudio, int32 NumSamples)
{
	OutAudio.Reset();
	OutAudio.AddZeroed(NumSamples * 2);
	if (Source && NumSamples > 0)
	{
		Source->Pull(reinterpret_cast<int16*>(OutAudio.GetData()), NumSamples);
	}
	return NumSamples;
}
