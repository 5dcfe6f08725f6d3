#include "KinesicClip.h"

#include "KinesicCore/Clip.h"
#include "KinesicText.h"

FString UKinesicClip::FindFault(const TArray<uint8>& FileBytes)
{
	return Kinesic::ToUnreal(Kinesic::Clip().Load(Kinesic::ViewOf(FileBytes)));
}

bool UKinesicClip::SetBytes(const TArray<uint8>& FileBytes)
{
	Kinesic::Clip Loaded;
	if (!Loaded.Load(Kinesic::ViewOf(FileBytes)).empty())
	{
		return false;
	}
	Bytes = FileBytes;
	DurationS = static_cast<float>(Loaded.GetDurationS());
	return true;
}

std::shared_ptr<const Kinesic::Clip> UKinesicClip::Unpack() const
{
	const auto Loaded = std::make_shared<Kinesic::Clip>();
	return Loaded->Load(Kinesic::ViewOf(Bytes)).empty() ? Loaded : nullptr;
}
