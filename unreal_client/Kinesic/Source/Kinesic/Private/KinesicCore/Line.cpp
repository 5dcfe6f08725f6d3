#include "Line.h"

#include "Bytes.h"

namespace Kinesic
{
namespace
{
/** Lanczos interpolation, for each fraction of the way from one sample to the next. */
struct ResamplingKernel
{
	static constexpr int Reach = 4, Phases = 256;
	float Weights[Phases][2 * Reach];

	ResamplingKernel()
	{
		const auto Sinc = [](float X) { return X == 0 ? 1 : std::sin(180 * RadPerDeg * X) / (180 * RadPerDeg * X); };
		for (int Phase = 0; Phase < Phases; ++Phase)
		{
			float Sum = 0;
			for (int Tap = 0; Tap < 2 * Reach; ++Tap)
			{
				const float X = static_cast<float>(Tap + 1 - Reach) - static_cast<float>(Phase) / Phases;
				Sum += Weights[Phase][Tap] = Sinc(X) * Sinc(X / Reach);
			}
			for (float& Weight : Weights[Phase])
			{
				Weight /= Sum;
			}
		}
	}
};

/** Drops the elements before First, in bulk so that the rest seldom move. */
template <typename T> void ForgetBefore(std::vector<T>& Held, std::int64_t& Start, std::int64_t First)
{
	const std::int64_t Size = static_cast<std::int64_t>(Held.size()), Count = Least(First - Start, Size - 1);
	if (Count > Size / 2)
	{
		Held.erase(Held.begin(), Held.begin() + static_cast<std::ptrdiff_t>(Count));
		Start += Count;
	}
}
} // namespace

Line::Line(std::string_view InName, std::shared_ptr<const Clip> InClip)
	: Name(InName), Words(InClip->Words), EndS(InClip->GetDurationS()), bComplete(true), Frames(2), Baked(InClip)
{
	for (const Cue& Each : Baked->Cues)
	{
		AddCue(Each);
	}
}

void Line::AddFrames(std::int64_t Index, std::string_view Rotations, const std::vector<int>& Order)
{
	if (Rotations.empty() || Order.empty())
	{
		return;
	}
	if (Index != GetNextFrame())
	{
		Frames.clear();
		FirstFrame = Index;
	}
	for (ByteReader Reader{Rotations}; Reader.Rest.size() >= 8 * Order.size();)
	{
		const auto Read = [&Reader] { return static_cast<float>(Reader.LittleEndian<std::int16_t>()); };
		Pose& Frame = Frames.emplace_back();
		for (const int Bone : Order)
		{
			const Quat Rotation{Read(), Read(), Read(), Read()};
			if (Bone >= 0)
			{
				Frame[Bone] = Normalised(Rotation);
			}
		}
	}
	EndS = static_cast<double>(GetNextFrame()) / Fps;
}

void Line::AddAudio(std::int64_t Sample, std::string_view Pcm16)
{
	if (Sample != FirstSample + static_cast<std::int64_t>(Audio.size()))
	{
		Audio.clear();
		FirstSample = Sample;
	}
	for (ByteReader Reader{Pcm16}; Reader.Rest.size() >= 2;)
	{
		Audio.push_back(Reader.LittleEndian<std::int16_t>());
	}
	EndS = static_cast<double>(FirstSample + static_cast<std::int64_t>(Audio.size())) / SampleRate;
}

void Line::AddCue(Cue NewCue)
{
	std::size_t At = Cues.size();
	while (At > CuesFired && Cues[At - 1].StrokeS > NewCue.StrokeS)
	{
		--At;
	}
	Cues.insert(Cues.begin() + static_cast<std::ptrdiff_t>(At), std::move(NewCue));
}

void Line::ForgetPlayed()
{
	// A host may seek back, and the daemon sends nothing twice.
	const double KeptS = Host.IsUsed() ? 600 : 2;
	ForgetBefore(Frames, FirstFrame, static_cast<std::int64_t>((PositionS - KeptS) * Fps));
	ForgetBefore(Audio, FirstSample, static_cast<std::int64_t>((PositionS - 1) * SampleRate));
}

void Line::SkipEvents()
{
	for (WordsFired = 0; WordsFired < Words.size() && Words[WordsFired].StartS < PositionS;)
	{
		++WordsFired;
	}
	for (CuesFired = 0; CuesFired < Cues.size() && Cues[CuesFired].StrokeS < PositionS;)
	{
		++CuesFired;
	}
}

const Pose& Line::GetFrame(std::int64_t Index)
{
	const std::size_t Slot = static_cast<std::size_t>(Baked ? Index % 2 : Index - FirstFrame);
	if (Baked && Unpacked[Slot] != Index)
	{
		Unpacked[Slot] = Index;
		Baked->ReadFrame(static_cast<int>(Index), Frames[Slot]);
	}
	return Frames[Slot];
}

bool Line::ReadFrames(const Line* Following, FramePair& Out)
{
	if (Frames.empty())
	{
		return false;
	}
	const std::int64_t Last = GetLastIndex();
	const bool bJoins = GetIndex() == Last && IsJoinedBy(Following);
	const std::int64_t Index = bJoins ? Last : Most(Least(GetIndex(), Last - 1), FirstFrame);
	Out.Before = GetFrame(Index);
	Out.After = bJoins ? Following->Frames[0] : GetFrame(Least(Index + 1, Last));
	// The audio, and so the line, may end a little before or after its last frame does.
	const double Span = bJoins ? Most(EndS * Fps - static_cast<double>(Index), 1e-3) : 1;
	const double Farthest = bJoins || IsHostedHere() ? 1 : 2;
	Out.Weight = static_cast<float>(Clamped((PositionS * Fps - static_cast<double>(Index)) / Span, 0.0, Farthest));
	return true;
}

void Line::Render(std::int64_t Start, std::int16_t* Out, int Count) const
{
	static const ResamplingKernel Kernel;
	constexpr int Reach = ResamplingKernel::Reach;
	const std::int64_t Offset = Start - std::llround(OriginS * OutputRate);
	const std::int64_t End = Least<std::int64_t>(std::llround(EndS * OutputRate), Offset + Count);
	for (std::int64_t At = Most<std::int64_t>(Offset, std::llround(ResumeS * OutputRate)); At < End; ++At)
	{
		const std::int64_t Scaled = At * SampleRate, First = Scaled / OutputRate + 1 - Reach;
		const float* Weights = Kernel.Weights[Scaled % OutputRate * ResamplingKernel::Phases / OutputRate];
		float Sum = 0;
		for (int Tap = 0; Tap < 2 * Reach; ++Tap)
		{
			Sum += Weights[Tap] * GetSample(First + Tap);
		}
		Out[At - Offset] = static_cast<std::int16_t>(std::lround(Clamped(Sum, -32768.0f, 32767.0f)));
	}
}
} // namespace Kinesic
