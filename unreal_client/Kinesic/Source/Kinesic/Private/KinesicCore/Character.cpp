#include "Character.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

namespace Kinesic
{
template <typename T, typename Test> static void EraseWhere(std::vector<T>& Elements, Test Matches)
{
	Elements.erase(std::remove_if(Elements.begin(), Elements.end(), Matches), Elements.end());
}

std::string NewUniqueName()
{
	static std::atomic<std::uint64_t> Made{0};
	const auto Ticks = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
	std::string Name;
	for (std::uint64_t Bits = (Ticks + (++Made << 40)) * 0x9e3779b97f4a7c15; Name.size() < 12; Bits <<= 4)
	{
		Name += "0123456789abcdef"[Bits >> 60];
	}
	return Name;
}

ItemWriter Character::NewItem(std::string_view Type, std::string_view LineName) const
{
	ItemWriter Item(Type);
	Item.Text("character", Settings.Name);
	if (!LineName.empty())
	{
		Item.Text("line", LineName);
	}
	return Item;
}

std::string Character::NewLineName() { return Prefix + std::to_string(++LineCount); }

std::string Character::Open(
	std::string_view Type, std::string_view Text, const AudioFormat& Format, std::string_view Key, std::string_view Packed)
{
	// Four bytes for each of the daemon's 100,000 characters. More could overflow a message, and lose the connection.
	if (Text.size() > 400000)
	{
		return Refuse("the text is longer than the limit of 100,000 characters");
	}
	const std::string Name = NewLineName();
	ItemWriter Item = NewItem(Type, Name);
	if (Text.find_first_not_of(" \t\r\n") != std::string_view::npos)
	{
		Item.Text("text", Text);
	}
	if (Format.SampleRate != 0 || Type == "speak")
	{
		Item.Text("encoding", Format.Encoding).Integer("sample_rate", Format.SampleRate).Integer("channels", Format.Channels);
	}
	Requests.push_back({Name, std::move(Item.Packed(Key, Packed).Bytes), 0});
	Playback->Expect(Name);
	bUrgent = true;
	return Name;
}

std::string Character::Say(std::string_view Text, std::string_view Audio, const AudioFormat& Format)
{
	if (Audio.size() > (256 << 20))
	{
		return Refuse("the audio is larger than the limit of 256 MB");
	}
	if (!Audio.empty() && Format.Encoding != "file" && Format.SampleRate == 0)
	{
		return Refuse("raw audio needs a sample rate");
	}
	std::string Size;
	PackInteger(Size, static_cast<std::int64_t>(Audio.size()));
	const std::string Name = Open("say", Text, Format, "audio_bytes", Size);
	Push(Name, Audio);
	return Name;
}

std::string Character::Speak(std::string_view Text, const AudioFormat& Format, bool bListening)
{
	return Open("speak", Text, Format, "listening", PackedBool(bListening));
}

void Character::Push(std::string_view LineName, std::string_view Audio)
{
	constexpr std::size_t PieceBytes = 1 << 16;
	for (std::size_t At = 0; At < Audio.size() && Playback->Find(LineName); At += PieceBytes)
	{
		ItemWriter Item = NewItem("audio", LineName);
		Requests.push_back({std::string(LineName), std::move(Item.Binary("data", Audio.substr(At, PieceBytes)).Bytes)});
	}
}

void Character::Close(std::string_view LineName)
{
	Requests.push_back({std::string(LineName), NewItem("close", LineName).Bytes});
}

std::string Character::Play(std::shared_ptr<const Clip> Baked)
{
	if (Playback->IsSpeaking())
	{
		Interrupt();
	}
	const std::string Name = NewLineName();
	Playback->Play(Name, std::move(Baked));
	return Name;
}

std::string Character::Refuse(std::string_view Message)
{
	const std::string Name = NewLineName();
	Playback->Events.push_back(Event::Problem(EventKind::Error, "input", Message));
	Playback->Expect(Name);
	Playback->Drop(EndReason::Failed, Name);
	return Name;
}

void Character::Interrupt()
{
	ItemWriter Item = NewItem("interrupt");
	if (const Line* Current = Playback->GetCurrent(); Current && !Current->bIdle && !Playback->IsPlayingClip())
	{
		Item.Number("played_s", Current->PositionS);
	}
	Playback->Interrupt();
	Requests.clear();
	if (bConnected)
	{
		Requests.push_back({{}, std::move(Item.Bytes)});
		bUrgent = true;
	}
}

void Character::Gesture(std::string_view Name)
{
	if (!bConnected)
	{
		Playback->Events.push_back(Event::Problem(EventKind::Error, "connection", "a gesture needs the daemon, which is not connected"));
		return;
	}
	Requests.push_back({{}, NewItem("gesture").Text("name", Name).Bytes});
	bUrgent = true;
}

void Character::SetField(std::string_view Name, std::string Packed)
{
	EraseWhere(Fields, [&](const Field& Each) { return Each.Name == Name; });
	Fields.push_back({std::string(Name), std::move(Packed)});
}

void Character::Direct(std::string_view Name, std::string_view Text)
{
	std::string Packed;
	PackText(Packed, Text);
	SetField(Name, Text.empty() ? std::string(PackedNil) : Packed);
}

void Character::Direct(std::string_view Name, double Number)
{
	std::string Packed;
	PackNumber(Packed, Number);
	SetField(Name, Packed);
}

void Character::Direct(std::string_view Name, const std::vector<std::string>& Names)
{
	std::string Packed;
	PackArrayHead(Packed, Names.size());
	for (const std::string& Each : Names)
	{
		PackText(Packed, Each);
	}
	SetField(Name, Packed);
}

void Character::DirectFlag(std::string_view Name, bool bOn) { SetField(Name, std::string(PackedBool(bOn))); }

std::string Character::Subscribe()
{
	ItemWriter Item = NewItem("character");
	Item.Bool("idle", Settings.bIdle).Bool("clock", true);
	if (Settings.Seed >= 0)
	{
		Item.Integer("seed", Settings.Seed);
	}
	if (!Direction.empty())
	{
		Item.Packed("direction", Direction).Bool("restore", true);
	}
	for (Field& Each : Fields)
	{
		Each.bSent = false;
	}
	bRetry = false;
	return std::move(Item.Bytes);
}

void Character::Receive(const Value& Item, const std::vector<int>& BoneOrder)
{
	const std::string_view Type = Item["type"].AsText(), LineName = Item["line"].AsText();
	if (Type == "character" && Item["direction"].GetKind() == Value::Kind::Map)
	{
		const Value Reported = Item["direction"];
		Direction = Reported.GetPacked();
		Refusal.clear();
		Settings.Seed = static_cast<std::int64_t>(Clamped(Item["seed"].AsNumber(-1), -1.0, 4294967295.0));
		EraseWhere(Fields, [](const Field& Each) { return Each.bSent; });
	}
	else if (Type == "error")
	{
		ReceiveError(Item);
	}
	else if (Type == "warning")
	{
		Playback->Events.push_back(Event::Problem(EventKind::Warning, Item["code"].AsText(), Item["message"].AsText()));
	}
	else if (Type == "started" && IsOurs(LineName) && !Playback->Find(LineName))
	{
		// The game has been told that this line is over, so the next must not wait for it.
		Requests.push_back({{}, NewItem("interrupt", LineName).Bytes});
	}
	else
	{
		Playback->Receive(Item, BoneOrder);
	}
}

void Character::ReceiveError(const Value& Item)
{
	constexpr double RetryS = 2;
	const std::string_view Code = Item["code"].AsText(), Message = Item["message"].AsText();
	const std::string_view Cause = Item["request"].AsText(), LineName = Item["line"].AsText();
	const bool bMakesLine = Cause == "say" || Cause == "speak";
	const bool bFull = Cause == "character" && Code == "limit";
	if (Refusal.empty() || (Cause == "character" && !bFull))
	{
		Playback->Events.push_back(Event::Problem(EventKind::Error, Code, Message));
	}
	else if (bMakesLine || Cause == "gesture")
	{
		// The daemon says only that it does not know the character. The game needs the cause.
		Playback->Events.push_back(Event::Problem(EventKind::Error, "limit", Refusal));
	}
	if (bFull)
	{
		Refusal = Message;
		bRetry = true;
		UntilRetryS = RetryS;
	}
	if (bMakesLine && !LineName.empty())
	{
		Playback->Drop(EndReason::Failed, LineName);
	}
}

void Character::Wait(double DeltaS, bool bHopeless)
{
	constexpr double PatienceS = 10;
	for (Request& Each : Requests)
	{
		if (Each.WaitedS >= 0 && ((Each.WaitedS += DeltaS) >= PatienceS || bHopeless) && Playback->Find(Each.LineName))
		{
			Playback->Events.push_back(Event::Problem(EventKind::Error, "connection", "the line needs the daemon, which is not connected"));
			Playback->Drop(EndReason::Failed, Each.LineName);
		}
	}
	EraseWhere(Requests, [this](const Request& Each) { return !Playback->Find(Each.LineName); });
}

void Character::Collect(std::vector<std::string>& Items)
{
	if (bRetry && (bUrgent || UntilRetryS <= 0))
	{
		Items.push_back(Subscribe());
	}
	// One field to an item, so that a wrong one does not take the others with it.
	for (Field& Each : Fields)
	{
		if (!std::exchange(Each.bSent, true))
		{
			std::string Change;
			PackMapHead(Change, 1);
			PackText(Change, Each.Name);
			Items.push_back(NewItem("direct").Packed("direction", Change + Each.Packed).Bytes);
		}
	}
	// The daemon knows nothing of clips, so lines that wait for one wait here.
	EraseWhere(Requests, [&](Request& Each)
	{
		if (!Each.LineName.empty() && Playback->IsPlayingClip())
		{
			return false;
		}
		if (Each.LineName.empty() || Playback->Find(Each.LineName))
		{
			Items.push_back(std::move(Each.Bytes));
		}
		return true;
	});
	bUrgent = false;
}

void Character::Leave(std::vector<std::string>& Items)
{
	// Our own lines stop with us. Other subscribers' lines go on.
	Playback->Drop(EndReason::Interrupted);
	// Newest first, or each would start as the one before it ended.
	for (auto Each = Playback->Events.rbegin(); Each != Playback->Events.rend(); ++Each)
	{
		if (Each->Kind == EventKind::LineEnded && Each->Subject && IsOurs(Each->Subject->Name))
		{
			Items.push_back(NewItem("interrupt", Each->Subject->Name).Bytes);
		}
	}
}

void Character::Lose()
{
	Playback->Drop(EndReason::Interrupted);
	Requests.clear();
	bConnected = false;
}
} // namespace Kinesic
