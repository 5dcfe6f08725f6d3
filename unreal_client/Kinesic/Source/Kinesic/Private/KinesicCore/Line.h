// What there is of one line: its frames, audio, words and cues, and where it stands in time.
#pragma once

#include "Clip.h"
#include "SmoothClock.h"

#include <memory>

namespace Kinesic
{
/** The rate at which a Player gives out sound. */
constexpr int OutputRate = 48000;

enum class EndReason : std::uint8_t { Finished, Interrupted, Failed };

/** A pose, as a mix of two frames. Past the last frame the weight exceeds 1. */
struct FramePair
{
	Pose Before, After;
	float Weight = 0;
};

class Line
{
public:
	explicit Line(std::string_view InName) : Name(InName) {}
	Line(std::string_view InName, std::shared_ptr<const Clip> InClip);

	/** Rotations holds whole frames of int16 quaternions, for the bones in Order. -1 is a bone that we do not know. */
	void AddFrames(std::int64_t Index, std::string_view Rotations, const std::vector<int>& Order);
	void AddAudio(std::int64_t Sample, std::string_view Pcm16);
	void AddCue(Cue NewCue);
	/** Idle and live lines have no end, so what was played must go. */
	void ForgetPlayed();
	/** Makes the words and cues from PositionS on the ones that are still to fire. */
	void SkipEvents();

	std::int64_t GetNextFrame() const { return FirstFrame + static_cast<std::int64_t>(Frames.size()); }
	bool HasVoice() const { return !Audio.empty() && !bMuted && !Host.IsUsed(); }
	/** Whether the game gives its position, and not another program. */
	bool IsHostedHere() const { return Host.IsUsed() && !Relayed.IsUsed(); }
	/** A host's own sound may be up to a frame shorter than the line. */
	bool IsOver() const { return bComplete && PositionS >= EndS - (IsHostedHere() ? 1.0 / Fps : 0); }
	/** 0 where there is none. */
	std::int16_t GetSample(std::int64_t Index) const
	{
		const std::size_t At = static_cast<std::size_t>(Index - FirstSample);
		return At < Audio.size() ? Audio[At] : std::int16_t{0};
	}
	bool IsClip() const { return Baked != nullptr; }
	/** Whether a frame comes after PositionS, in this line or as the first of Following. */
	bool HasFrameAhead(const Line* Following) const { return GetIndex() < GetLastIndex() || IsJoinedBy(Following); }
	/** The pose at PositionS. Returns whether there are any frames. */
	bool ReadFrames(const Line* Following, FramePair& Out);
	/** Writes the line's part of a block, which begins at sample Start of the player's clock. */
	void Render(std::int64_t Start, std::int16_t* Out, int Count) const;

	std::string Name, Text;
	bool bIdle = false, bFollows = false;
	/** Another program may play its voice. */
	bool bMuted = false;
	/** Whether the daemon has had our clock, and so waits for it, and whether it has ended the line. */
	bool bReported = false, bReleased = false;
	/** 0 for a line with no audio. */
	int SampleRate = 0;
	std::vector<Word> Words;
	std::vector<Cue> Cues;
	std::size_t WordsFired = 0, CuesFired = 0;

	/** How far it can be played, and whether that is its end. */
	double EndS = 0;
	bool bComplete = false;
	EndReason Reason = EndReason::Finished;

	bool bScheduled = false, bBegun = false;
	/** The player's time at the line's first sample. */
	double OriginS = 0;
	/** Where playing begins, or goes on after a wait. */
	double ResumeS = 0;
	double PositionS = 0;
	HostClock Host;
	/** Stands in for a host, once another program owns the clock. */
	RelayedClock Relayed;

private:
	std::int64_t GetLastIndex() const { return (Baked ? Baked->GetFrameCount() : GetNextFrame()) - 1; }
	std::int64_t GetIndex() const
	{
		return Clamped(static_cast<std::int64_t>(PositionS * Fps + 1e-6), FirstFrame, GetLastIndex());
	}
	static bool IsJoinedBy(const Line* Following) { return Following && Following->bFollows && !Following->Frames.empty(); }
	const Pose& GetFrame(std::int64_t Index);

	std::vector<Pose> Frames;
	std::vector<std::int16_t> Audio;
	std::int64_t FirstFrame = 0, FirstSample = 0;
	/** With a clip, Frames holds the even and the odd frame that were unpacked last. */
	std::shared_ptr<const Clip> Baked;
	std::int64_t Unpacked[2] = {-1, -1};
};
} // namespace Kinesic
