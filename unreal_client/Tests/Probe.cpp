// The commands of tests/clients/README.md, and `map` and `fuzz` for what only the C++ core has.
#include "KinesicCore/Retargeter.h"
#include "KinesicCore/Session.h"
#include "PlainSocket.h"

#include <cstdio>
#include <cstdlib>
#include <ctime>

using namespace Kinesic;

static long Allocations = 0;

void* operator new(std::size_t Size) { return ++Allocations, std::malloc(Size); }
void operator delete(void* Memory) noexcept { std::free(Memory); }
void operator delete(void* Memory, std::size_t) noexcept { std::free(Memory); }

namespace
{
std::string_view Words;
std::unique_ptr<Session> Link;
std::shared_ptr<Character> Guard;
std::unique_ptr<PlainSocket> Socket;
std::string Url, Newest;
std::unique_ptr<Retargeter> Poser;
std::vector<Transform> Base, Locals;
Blend Mask;

std::string NextWord()
{
	const std::string_view First = Words.substr(0, Words.find(' '));
	Words.remove_prefix(Least(First.size() + 1, Words.size()));
	return std::string(First == "-" ? "" : First);
}

double NextNumber() { return std::atof(NextWord().c_str()); }
int NextInteger() { return static_cast<int>(NextNumber()); }
float NextFloat() { return static_cast<float>(NextNumber()); }
Vec3 NextVector() { return {NextFloat(), NextFloat(), NextFloat()}; }
Quat NextRotation() { return {NextFloat(), NextFloat(), NextFloat(), NextFloat()}; }
Transform NextTransform() { return {NextVector(), NextRotation()}; }

std::string NextBytes()
{
	const std::string Digits = NextWord();
	const auto Nibble = [](char Digit) { return Digit <= '9' ? Digit - '0' : Digit - 'a' + 10; };
	std::string Bytes(Digits.size() / 2, '\0');
	for (std::size_t At = 0; At < Bytes.size(); ++At)
	{
		Bytes[At] = static_cast<char>(Nibble(Digits[2 * At]) << 4 | Nibble(Digits[2 * At + 1]));
	}
	return Bytes;
}

std::string Hex(std::string_view Bytes)
{
	std::string Digits(2 * Bytes.size(), '0');
	for (std::size_t At = 0; At < Digits.size(); ++At)
	{
		Digits[At] = "0123456789abcdef"[Bytes[At / 2] >> (At % 2 ? 0 : 4) & 15];
	}
	return Bytes.empty() ? "-" : Digits;
}

/** Damaged messages may name a line anything. */
std::string Plain(std::string Name)
{
	for (char& Letter : Name)
	{
		Letter = Letter > ' ' && Letter < 127 ? Letter : '?';
	}
	return Name.empty() ? "-" : Name;
}

void Answer(const std::string& Text) { std::puts(Text.c_str()); }
void Made(const std::string& Name) { Answer("line " + (Newest = Name)); }
void Show(Vec3 V) { std::printf(" %.9g %.9g %.9g", V.X, V.Y, V.Z); }
void Show(const Quat& Q) { std::printf(" %.9g %.9g %.9g %.9g", Q.X, Q.Y, Q.Z, Q.W); }
void Show(const Transform& T) { Show(T.Translation), Show(T.Rotation); }

template <typename List> void AnswerAll(const char* Label, const List& Values)
{
	std::fputs(Label, stdout);
	for (const auto& Each : Values)
	{
		Show(Each);
	}
	Answer("");
}

void AnswerPcm(const std::vector<std::int16_t>& Samples)
{
	Answer("pcm " + Hex({reinterpret_cast<const char*>(Samples.data()), 2 * Samples.size()}));
}

void Recode(Value Source, std::string& Out)
{
	const double Number = Source.AsNumber();
	switch (Source.GetKind())
	{
	case Value::Kind::Bool: Out += PackedBool(Source.AsBool()); break;
	case Value::Kind::Number:
		Number == std::floor(Number) && std::fabs(Number) < 1e18 ? PackInteger(Out, std::llround(Number)) : PackNumber(Out, Number);
		break;
	case Value::Kind::Text: PackText(Out, Source.AsText()); break;
	case Value::Kind::Binary: PackBinary(Out, Source.AsBinary()); break;
	case Value::Kind::Array: PackArrayHead(Out, Source.Remaining()); break;
	case Value::Kind::Map: PackMapHead(Out, Source.Remaining() / 2); break;
	default: Out += PackedNil;
	}
	while (Source.Remaining() > 0)
	{
		Recode(Source.Pop(), Out);
	}
}

void Announce(std::vector<Event>& Events)
{
	const char* const Reasons[] = {" finished", " interrupted", " failed"};
	for (const Event& Each : Events)
	{
		const std::string Name = Each.Subject ? Plain(Each.Subject->Name) : "";
		switch (Each.Kind)
		{
		case EventKind::Connected: Answer("connected"); break;
		case EventKind::Disconnected: Answer("disconnected"); break;
		case EventKind::LineStarted: Answer("started " + Name); break;
		case EventKind::Word: Answer("word " + Name + " " + Hex(Each.Subject->Words[Each.Index].Text)); break;
		case EventKind::Gesture: Answer("gesture " + Name + " " + Plain(Each.Subject->Cues[Each.Index].Gesture)); break;
		case EventKind::LineEnded: Answer("ended " + Name + Reasons[static_cast<int>(Each.Subject->Reason)]); break;
		case EventKind::Error: Answer("error " + Plain(Each.Code) + " " + Hex(Each.Content)); break;
		case EventKind::Warning: Answer("warning " + Hex(Each.Content)); break;
		case EventKind::Audio: break;
		}
	}
	Events.clear();
}

void Tick(double DeltaS)
{
	const bool bAlive = Socket && Socket->Poll([] { Link->Opened(); }, [](std::string_view Message) { Link->Receive(Message); });
	if (Socket && !(bAlive && Link->WantsSocket()))
	{
		Socket = nullptr;
		Link->Closed();
	}
	Player& Playback = *Guard->Playback;
	Playback.Advance(DeltaS);
	for (const std::string& Message : Link->Tick(DeltaS))
	{
		Socket ? Socket->Send(Message) : Answer("sent " + Hex(Message));
	}
	if (!Socket && !Url.empty() && Link->WantsSocket())
	{
		Socket = std::make_unique<PlainSocket>(Url);
	}
	Announce(Link->Events);
	Announce(Playback.Events);
	const Line* Current = Playback.GetCurrent();
	std::printf("state %s %.12g %.9g\n", Plain(Current ? Current->Name : "").c_str(), Current ? Current->PositionS : 0,
		Playback.GetWeight());
}

void Peek()
{
	const Line* Named = Guard->Playback->Find(NextWord());
	Line At = *Named;
	At.PositionS = NextNumber();
	const Line* Following = Guard->Playback->FindFollower(*Named);
	if (Following && At.bComplete && At.PositionS >= At.EndS)
	{
		const double IntoS = At.PositionS - At.EndS;
		At = *Following;
		At.PositionS = IntoS;
		Following = Guard->Playback->FindFollower(*Following);
	}
	const bool bHeld = At.PositionS >= At.EndS;
	std::printf("at %s %.12g %d\n", At.Name.c_str(), At.PositionS, bHeld);
	FramePair Frames;
	At.ReadFrames(Following, Frames);
	Pose Sampled;
	for (int Bone = 0; Bone < BoneCount; ++Bone)
	{
		Sampled[Bone] = Mix(Frames.Before[Bone], Frames.After[Bone], Least(Frames.Weight, 1.0f));
	}
	AnswerAll("pose", Sampled);
	std::vector<std::int16_t> Samples;
	while (At.HasVoice() && !bHeld && Samples.size() < 4)
	{
		Samples.push_back(At.GetSample(static_cast<std::int64_t>(At.PositionS * At.SampleRate) + static_cast<int>(Samples.size())));
	}
	AnswerPcm(Samples);
}

void ReadRig()
{
	std::vector<RigNode> Nodes;
	BoneMap Map;
	Map.fill(-1);
	Base.clear();
	while (!Words.empty())
	{
		const int Parent = NextInteger(), Bone = NextInteger();
		if (Bone >= 0)
		{
			Map[Bone] = static_cast<int>(Nodes.size());
		}
		Nodes.push_back({Parent, Base.emplace_back(NextTransform())});
	}
	Rig Calibrated;
	Calibrated.Calibrate(Nodes, Map).empty() ? void(Poser = std::make_unique<Retargeter>(Calibrated)) : Answer("refused");
	Locals = Base;
}

void Set(const std::string& Name)
{
	const std::pair<const char*, float*> Settings[] = {{"weight", &Mask.Weight}, {"spine", &Mask.Spine}, {"head", &Mask.Head},
		{"leftArm", &Mask.Arms[0]}, {"rightArm", &Mask.Arms[1]}, {"leftFingers", &Mask.Fingers[0]},
		{"rightFingers", &Mask.Fingers[1]}, {"armSpacingDeg", &Mask.ArmSpacingDeg}, {"lookAtWeight", &Mask.LookAtWeight}};
	for (const auto& [Known, Setting] : Settings)
	{
		*Setting = Name == Known ? NextFloat() : *Setting;
	}
}

void Retarget(const Pose& Gesture, float Fade)
{
	for (const int Node : Poser->GetUsedNodes())
	{
		Locals[Node] = Base[Node];
	}
	Blend Faded = Mask;
	Faded.Weight *= Fade;
	Poser->Apply(Gesture, Faded, Locals.data());
}

void Bench(int Count)
{
	std::clock_t Start = 0;
	for (int Frame = -Count; Frame < Count; ++Frame)
	{
		if (Frame == 0)
		{
			Allocations = 0;
			Start = std::clock();
		}
		Guard->Playback->Advance(1 / 90.0);
		Guard->Playback->Events.clear();
		Retarget(Guard->Playback->GetPose(), Guard->Playback->GetWeight());
	}
	std::printf("bench %.3f %ld\n", 1e6 * static_cast<double>(std::clock() - Start) / CLOCKS_PER_SEC / Count, Allocations);
}

/** `map PRESET TEXT...` answers `nodes`, and each bone's place among the names. */
void MapNames()
{
	const auto Preset = static_cast<BonePreset>(NextInteger());
	std::vector<std::string> Names;
	while (!Words.empty())
	{
		Names.push_back(NextBytes());
	}
	std::string Found = "nodes";
	for (const int Node : MapBones(Names, Preset))
	{
		Found += " " + std::to_string(Node);
	}
	Answer(Found);
}

/** `fuzz TRIALS HEX...` plays damaged copies of a clip, or of a run of messages. Answers `fuzzed ACCEPTED REFUSED`. */
void Fuzz()
{
	std::uint64_t Seed = 6;
	const auto Below = [&Seed](std::size_t Limit) { return ((Seed = Seed * 6364136223846793005 + 1) >> 33) % Most<std::size_t>(Limit, 1); };
	const auto Damaged = [&](std::string Bytes)
	{
		for (std::size_t Changes = 1 + Below(3); Changes > 0 && !Bytes.empty(); --Changes)
		{
			// Most of the bytes are samples, and most of the structure is near the ends.
			const std::size_t Depth = Below(Least<std::size_t>(Bytes.size(), 400)), At = Below(4) ? Depth : Bytes.size() - 1 - Depth;
			switch (Below(8))
			{
			case 0: Bytes.resize(At); break;
			case 1: Bytes.insert(At, Bytes.substr(Below(Bytes.size()), Below(16))); break;
			case 2: Bytes.replace(At, 4, 4, Below(2) ? '\xff' : '\x7f'); break;
			case 3: Bytes[At] = static_cast<char>(0xc0 + Below(32)); break;
			default: Bytes[At] = static_cast<char>(Bytes[At] ^ 1 << Below(8));
			}
		}
		// With no spare room, so that the sanitizer sees a read of one byte too many.
		return std::vector<char>(Bytes.begin(), Bytes.end());
	};
	const int Trials = NextInteger();
	std::vector<std::string> Samples;
	while (!Words.empty())
	{
		Samples.push_back(NextBytes());
	}
	int Counts[2] = {};
	for (int Trial = 0; Trial < Trials; ++Trial)
	{
		Session Victim("");
		const std::shared_ptr<Character> Speaker = Victim.AddCharacter({"guard"});
		Speaker->Playback->Settings.bPlayAudio = Trial % 3 > 0;
		Victim.Opened();
		for (const std::string& Sample : Samples)
		{
			const bool bClip = Sample.compare(0, 4, "KNSC") == 0;
			const std::vector<char> Copy = bClip || Below(3) == 0 ? Damaged(Sample) : std::vector<char>(Sample.begin(), Sample.end());
			const std::string_view Bytes(Copy.data(), Copy.size());
			const auto Baked = std::make_shared<Clip>();
			const bool bAccepted = bClip ? Baked->Load(Bytes).empty() : ParseMessage(Bytes).GetKind() == Value::Kind::Array;
			Counts[bAccepted ? 0 : 1] += Bytes != Sample;
			bClip && bAccepted ? void(Speaker->Play(Baked)) : Victim.Receive(Bytes);
			std::int16_t Block[64];
			if (Trial % 2)
			{
				Speaker->Playback->Pull(Block, 64);
			}
			for (int Frame = 0; Frame < (bClip && bAccepted ? 4 : 1); ++Frame)
			{
				Speaker->Playback->Advance(0.09);
				Victim.Tick(0.09);
			}
			for (const Quat& Rotation : Speaker->Playback->GetPose())
			{
				std::fabs(Dot(Rotation, Rotation) - 1) < 1e-3f ? void() : std::abort();
			}
		}
	}
	std::printf("fuzzed %d %d\n", Counts[0], Counts[1]);
}

void Obey(const std::string& Command)
{
	if (Command == "recode")
	{
		const std::string Bytes = NextBytes();
		const Value Message = ParseMessage(Bytes);
		std::string Out;
		Recode(Message, Out);
		Answer(Message.GetKind() == Value::Kind::Invalid ? "refused" : "message " + Hex(Out));
	}
	else if (Command == "convert") AnswerAll("quat", std::array<Quat, 1>{SwapUnrealAxes(NextRotation())});
	else if (Command == "session" || Command == "connect")
	{
		Url = Command == "connect" ? NextWord() : "";
		Link = std::make_unique<Session>(NextWord());
		Socket = nullptr;
		Newest.clear();
	}
	else if (Command == "opened") Link->Opened();
	else if (Command == "closed") Link->Closed();
	else if (Command == "receive") Link->Receive(NextBytes());
	else if (Command == "character")
	{
		const std::string Name = NextWord(), Seed = NextWord();
		Guard = Link->AddCharacter({Name, Seed.empty() ? -1 : std::atoll(Seed.c_str()), NextInteger() == 1});
		Guard->Playback->Settings.bPlayAudio = NextWord() != "0";
	}
	else if (Command == "say") Made(Guard->Say(NextBytes()));
	else if (Command == "say_pcm" || Command == "speak")
	{
		const AudioFormat Format{"pcm16", NextInteger()};
		const std::string First = NextBytes();
		Made(Command == "speak" ? Guard->Speak(First, Format) : Guard->Say(NextBytes(), First, Format));
	}
	else if (Command == "push") Guard->Push(Newest, NextBytes());
	else if (Command == "close") Guard->Close(Newest);
	else if (Command == "interrupt") Guard->Interrupt();
	else if (Command == "gesture") Guard->Gesture(NextWord());
	else if (Command == "style") Guard->Direct("style", NextWord());
	else if (Command == "intensity") Guard->Direct("intensity", NextNumber());
	else if (Command == "play")
	{
		const auto Baked = std::make_shared<Clip>();
		Baked->Load(NextBytes()).empty() ? Made(Guard->Play(Baked)) : Answer("refused");
	}
	else if (Command == "pause") Guard->Playback->SetPaused(NextInteger() == 1);
	else if (Command == "host") Guard->Playback->SetHostPosition(Newest.empty() ? Guard->Playback->GetCurrent()->Name : Newest, NextNumber());
	else if (Command == "pull")
	{
		std::vector<std::int16_t> Block(NextInteger());
		Guard->Playback->Pull(Block.data(), static_cast<int>(Block.size()));
		AnswerPcm(Block);
	}
	else if (Command == "tick") Tick(NextNumber());
	else if (Command == "pose") AnswerAll("pose", Guard->Playback->GetPose());
	else if (Command == "peek") Peek();
	else if (Command == "rig") ReadRig();
	else if (Command == "set") Set(NextWord());
	else if (Command == "look") Mask.LookDirection = NextVector();
	else if (Command == "base")
	{
		for (Transform& Each : Base)
		{
			Each = NextTransform();
		}
		Locals = Base;
	}
	else if (Command == "retarget")
	{
		Pose Gesture;
		for (Quat& Each : Gesture)
		{
			Each = NextRotation();
		}
		Retarget(Gesture, 1);
		AnswerAll("locals", Locals);
	}
	else if (Command == "bench") Bench(NextInteger());
	else if (Command == "map") MapNames();
	else if (Command == "fuzz") Fuzz();
	else std::abort();
}
} // namespace

int main()
{
	char* Input = nullptr;
	std::size_t Room = 0;
	for (ssize_t Size; (Size = getline(&Input, &Room, stdin)) > 0; std::fflush(stdout))
	{
		Words = {Input, static_cast<std::size_t>(Size - 1)};
		Obey(NextWord());
		Answer("ok");
	}
	std::free(Input);
}
