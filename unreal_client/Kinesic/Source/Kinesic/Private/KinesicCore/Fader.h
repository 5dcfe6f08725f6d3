// The pose that is shown, kept continuous as lines start, stall, end and replace each other.
#pragma once

#include "Line.h"

namespace Kinesic
{
class Fader
{
public:
	/** Current is the line being heard, or null. Fading is added to the fade, which stays within 0 to 1. */
	void Advance(float DeltaS, const std::shared_ptr<Line>& Current, const Line* Following, float Fading);

	const Pose& GetPose() const { return Shown; }
	float GetWeight() const { return Eased(Fade); }

private:
	std::shared_ptr<Line> Latest;
	double LatestS = 0;
	/** The frames that were shown last, which say how to coast. */
	FramePair Frames;
	/** Below zero unless coasting. */
	float CoastedS = -1;
	Pose Shown;
	/** From where playback jumped to, back to what was on screen. */
	Pose Offsets;
	/** Progress, from 0 to 1, of the fade in and of the offsets' fade out. */
	float Fade = 0, Ease = 1;
};
} // namespace Kinesic
