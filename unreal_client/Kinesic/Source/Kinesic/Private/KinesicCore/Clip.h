// A baked .kinesic clip. It stays packed, and frames are unpacked as they are shown.
#pragma once

#include "Humanoid.h"

#include <cstdint>
#include <string>
#include <vector>

namespace Kinesic
{
struct Word
{
	std::string Text;
	double StartS = 0, EndS = 0;
};

struct Cue
{
	std::string Gesture;
	double StrokeS = 0;
};

class Clip
{
public:
	/** Returns why the bytes are no clip, or an empty string. A failure leaves the clip as it was. */
	std::string Load(std::string_view Bytes);
	int GetFrameCount() const { return FrameCount; }
	double GetDurationS() const { return static_cast<double>(FrameCount) / Fps; }
	/** Index must be below the frame count. */
	void ReadFrame(int Index, Pose& Out) const;

	std::vector<Word> Words;
	std::vector<Cue> Cues;

private:
	struct Track
	{
		std::uint8_t Bone, Width;
		float StepRad;
	};

	std::vector<Track> Tracks;
	std::string Frames;
	std::size_t FrameBytes = 0;
	int FrameCount = 0;
};
} // namespace Kinesic
