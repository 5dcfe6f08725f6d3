// A steady time from one that moves in blocks, as a sound card's does.
#pragma once

#include "Rotation.h"

namespace Kinesic
{
class SmoothClock
{
public:
	double GetNowS() const { return NowS; }

	/** Jumps there, and waits until the readings move on. */
	void Set(double ReadingS)
	{
		NowS = LatestS = ReadingS;
		bMoving = false;
	}

	/** A frame with no reading. */
	void Advance(double DeltaS) { NowS += DeltaS; }

	/** Never goes back, and never runs more than a block past the reading. */
	void Advance(double DeltaS, double ReadingS)
	{
		constexpr double CatchUpPerS = 20, SlowDown = 0.02, MaxLagS = 0.012, MaxBlockS = 0.1;
		const double StepS = ReadingS - LatestS;
		if (StepS > 0 && bWaited)
		{
			BlockS = Clamped(StepS, UsualBlockS, MaxBlockS);
		}
		bWaited = !(StepS > 0);
		bMoving = bMoving || StepS > 0;
		LatestS = ReadingS;
		// A reading is late by anything up to a block, so the truth lies along the top of the steps.
		double NextS = NowS + (bMoving ? DeltaS : 0);
		NextS += NextS < ReadingS ? (ReadingS - NextS) * Least(CatchUpPerS * DeltaS, 1.0)
								  : -Least(NextS - ReadingS, SlowDown * DeltaS);
		NowS = Most(NowS, Clamped(NextS, ReadingS - Least(DeltaS, MaxLagS), ReadingS + BlockS));
	}

private:
	static constexpr double UsualBlockS = 0.022;

	double NowS = 0, LatestS = 0, BlockS = UsualBlockS;
	bool bMoving = true, bWaited = false;
};

/** The position that a host gives for a line. Unlike a sound card's it may jump, and it runs on when not given. */
class HostClock
{
public:
	bool IsUsed() const { return bUsed; }
	bool IsStopped() const { return StillS > 0.25; }
	double GetNowS() const { return Clock.GetNowS(); }

	void Read(double PositionS)
	{
		bFirst = bFirst || !bUsed;
		bUsed = bFresh = true;
		ReadingS = PositionS;
	}

	/** Returns whether the host has sought. */
	bool Advance(double DeltaS)
	{
		constexpr double JitterS = 0.02, LeapS = 0.25;
		StillS = bFresh && ReadingS == FarthestS ? StillS + DeltaS : 0;
		if (!bFresh)
		{
			Clock.Advance(DeltaS);
			return false;
		}
		const double AheadS = ReadingS - Clock.GetNowS();
		const bool bSought = ReadingS < FarthestS - JitterS || AheadS > DeltaS + LeapS || AheadS < -LeapS;
		if (bSought || bFirst)
		{
			Clock.Set(FarthestS = ReadingS);
		}
		else
		{
			Clock.Advance(DeltaS, FarthestS = Most(FarthestS, ReadingS));
		}
		const bool bJumped = bSought && (!bFirst || ReadingS > 0);
		bFresh = bFirst = false;
		return bJumped;
	}

private:
	SmoothClock Clock;
	double ReadingS = 0, FarthestS = 0, StillS = 0;
	bool bUsed = false, bFresh = false, bFirst = false;
};

/** Where another program is in a line, from the daemon's rare and jittery word. It goes back only for a seek. */
class RelayedClock
{
public:
	bool IsUsed() const { return bUsed; }
	double GetNowS() const { return NowS; }

	void Start(double FromS)
	{
		bUsed = true;
		NowS = FromS;
	}

	void Read(double PositionS, bool bInPaused)
	{
		constexpr double LeapS = 0.25;
		NowS = std::fabs(PositionS - NowS) > LeapS ? PositionS : NowS;
		OwnerS = PositionS;
		bPaused = bInPaused;
	}

	void Resume() { bPaused = false; }

	void Advance(double DeltaS)
	{
		constexpr double CatchUpPerS = 8;
		const double StepS = bPaused ? 0 : DeltaS;
		NowS += Most(StepS + (OwnerS - NowS) * Least(CatchUpPerS * DeltaS, 1.0), 0.0);
		OwnerS += StepS;
	}

private:
	double NowS = 0, OwnerS = 0;
	bool bUsed = false, bPaused = false;
};
} // namespace Kinesic
