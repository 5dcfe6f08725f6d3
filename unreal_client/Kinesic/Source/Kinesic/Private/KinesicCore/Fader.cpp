#include "Fader.h"

namespace Kinesic
{
void Fader::Advance(float DeltaS, const std::shared_ptr<Line>& Current, const Line* Following, float Fading)
{
	constexpr float CoastS = 0.08f, EaseS = 0.25f, BreathS = 4, BreathRad = 0.015f;
	constexpr double LeapS = 0.1;
	const bool bWasShowing = Fade > 0, bWasCoasting = CoastedS >= 0;
	Fade = Clamped(Fade + Fading, 0.0f, 1.0f);
	if (!Current && Fade == 0)
	{
		return;
	}

	// Frames that come after a stall wait a little before they are played.
	const bool bWaiting = Current && Current == Latest && bWasCoasting && !Current->Host.IsUsed() &&
		(Current->PositionS <= Current->ResumeS || !Current->HasFrameAhead(Following));
	bool bJumped = false;
	if (Current && !bWaiting && Current->ReadFrames(Following, Frames))
	{
		const bool bHosted = Current->IsHostedHere();
		const bool bJoined = Current->bFollows && Latest && !Latest->IsClip() && Latest->Reason == EndReason::Finished;
		const bool bLeapt = !bHosted && std::fabs(Current->PositionS - LatestS) > static_cast<double>(DeltaS) + LeapS;
		bJumped = bWasCoasting || (Current == Latest ? bLeapt : !bJoined);
		CoastedS = bHosted || Current->HasFrameAhead(Following) ? -1.0f : 0.0f;
		Latest = Current;
		LatestS = Current->PositionS;
	}
	else
	{
		CoastedS = Most(CoastedS, 0.0f) + DeltaS;
	}

	const float Coast = CoastedS > 0 ? CoastS * Fps * (1 - std::exp(-CoastedS / CoastS)) : 0;
	const float Breath = CoastedS > 0 ? BreathRad * (1 - std::cos(360 * RadPerDeg * CoastedS / BreathS)) / 2 : 0;
	Ease = !bWasShowing ? 1 : bJumped ? 0 : Least(Ease + DeltaS / EaseS, 1.0f);
	for (int Bone = 0; Bone < BoneCount; ++Bone)
	{
		Quat Wanted = Mix(Frames.Before[Bone], Frames.After[Bone], Frames.Weight + Coast);
		if (Bone == Bones::Chest && Breath > 0)
		{
			Wanted = Wanted * FromRotationVector({-Breath, 0, 0});
		}
		if (bJumped)
		{
			Offsets[Bone] = Inverse(Wanted) * Shown[Bone];
		}
		Shown[Bone] = Ease < 1 ? Wanted * Mix(Offsets[Bone], Quat(), Eased(Ease)) : Wanted;
	}
}
} // namespace Kinesic
