// A character's jitter buffer. It plays lines one after another, sound and motion by one clock.
#pragma once

#include "Event.h"
#include "Fader.h"
#include "Msgpack.h"

#include <shared_mutex>

namespace Kinesic
{
struct PlayerSettings
{
	/** From and to the game's own animation. */
	float FadeInS = 0.25f, FadeOutS = 0.5f;
	/** How long after it is pulled a sample is heard. */
	float LatencyS = 0;
	bool bAudioEvents = false;
	/** If false, the daemon's lines are silent from their start on, and follow any program that plays their voice. */
	bool bPlayAudio = true;
};

/** Pull is for the audio thread, and everything else for one other. */
class Player
{
public:
	Player();

	/** A line that was asked for here, so that it ends exactly once even if it never starts. */
	void Expect(std::string_view Name);
	/** Takes any item that names a line. BoneOrder comes from the welcome. */
	void Receive(const Value& Item, const std::vector<int>& BoneOrder);
	/** Shows a clip from now on, over any idle line. */
	void Play(std::string_view Name, std::shared_ptr<const Clip> Baked);
	/** Ends all but idle lines, at once. */
	void Interrupt();
	/** Ends all that depend on the daemon, or only the one named. */
	void Drop(EndReason Reason, std::string_view Name = {});
	/** Hands a line's clock to a host that plays its voice. Returns whether there is such a line. */
	bool SetHostPosition(std::string_view Name, double PositionS);
	void SetPaused(bool bInPaused);

	/** One rendered frame: moves the clock, samples the pose and adds to Events. It does not allocate. */
	void Advance(double DeltaS);
	/** The next block of mono sound at OutputRate. From the first call on, these blocks are the clock. */
	void Pull(std::int16_t* Out, int Count);
	/** Says that the blocks are about to stop, so that the clock does not wait for them, or to start again. */
	void SetPullable(bool bInPullable);

	/** The line being heard, if any. */
	const Line* GetCurrent() const;
	/** Any line that has not ended. */
	Line* Find(std::string_view Name) const;
	/** The line that has started after this one, if any. */
	Line* FindFollower(const Line& Leader) const;
	const Pose& GetPose() const { return Display.GetPose(); }
	/** The fade: 0 is the game's own animation. */
	float GetWeight() const { return Display.GetWeight(); }
	bool IsPaused() const { return bPaused; }
	bool IsPlayingClip() const { return Overlay != nullptr; }
	/** Whether any line that the daemon makes has yet to end, idle lines aside. */
	bool IsSpeaking() const;
	/** Whether there is sound to pull. */
	bool HasVoice() const;
	/** How long until a moment of a line is heard, as things stand. */
	double GetDelayS(const Line& Of, double PositionS) const { return Of.OriginS + PositionS - GetHeardS(); }
	/** Appends a `clock` item for each line that we play. */
	void ReportClocks(std::string_view Character, std::vector<std::string>& Items);

	PlayerSettings Settings;
	/** For the caller to read and clear after each Advance. */
	std::vector<Event> Events;
	/** Set when the daemon should hear of the clock without waiting. */
	bool bReportDue = false;

private:
	using LinePtr = std::shared_ptr<Line>;

	void Start(const Value& Item);
	void TakeFrames(const LinePtr& Into, const Value& Item, const std::vector<int>& BoneOrder);
	void TakeClock(Line& Muted, const Value& Item);
	void Schedule(Line& Late, double FromS);
	void AdvanceClocks(double DeltaS);
	bool IsDue(const Line& Each) const;
	void Step(const LinePtr& Each, double DeltaS);
	void End(LinePtr Ending, EndReason Reason);
	template <typename Test> void EndAll(EndReason Reason, Test Matches);
	double GetHeardS() const { return Clock.GetNowS() - static_cast<double>(Settings.LatencyS); }
	/** The earliest time at which new sound can play. */
	double GetHeadS() const;

	/** Not std::mutex, which crashes where the C++ runtime that a game ships is older than the compiler's. */
	std::shared_mutex Mutex;
	/** Lines that have not started, and those that have, in order. */
	std::vector<LinePtr> Expected, Tape;
	LinePtr Overlay;
	/** The latest line that finished here before the daemon ended it, until that is reported. */
	LinePtr Unreported;
	SmoothClock Clock;
	/** Where the latest block began and ended, in samples of the clock. */
	std::int64_t BlockStart = 0, BlockEnd = 0;
	double SincePullS = 0;
	/** Added to reports, for their time on the way and the frames'. It starts at a pass of Unreal's socket thread. */
	double TransitS = 0.033;
	/** The latest block's last sample, which dies away instead of clicking if its line is cut. */
	float LastSample = 0;
	bool bCut = false;
	bool bPullable = true, bPulling = false, bPaused = false;
	Fader Display;
};
} // namespace Kinesic
