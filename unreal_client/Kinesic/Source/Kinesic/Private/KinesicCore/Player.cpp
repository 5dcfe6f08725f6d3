#include "Player.h"

#include <mutex>

namespace Kinesic
{
namespace Timing
{
/** How long to wait before playing. A thin first piece means live audio, which needs more in hand. */
constexpr double FullLeadS = 0.1, ThinLeadS = 0.25, FullPieceS = 0.19;
/** How much of a line that the daemon has finished may still be played when another starts. */
constexpr double TailS = 0.3;
/** With no block for this long, the sound has stopped and the frames' own time takes over. */
constexpr double StalledS = 0.3;
/** With less than this left when frames come, ask for them earlier, by up to MostTransitS. */
constexpr double SpareS = 0.08, MostTransitS = 0.15;
/** How far into a muted line we leave its clock for the program that plays the voice to claim. */
constexpr double YieldS = 0.5;
constexpr double LongestS = 1e7;
} // namespace Timing

using PlayerLock = std::lock_guard<std::shared_mutex>;

Player::Player() { Events.reserve(64); }

Line* Player::Find(std::string_view Name) const
{
	for (const std::vector<LinePtr>* Lines : {&Tape, &Expected})
	{
		for (const LinePtr& Each : *Lines)
		{
			if (Each->Name == Name)
			{
				return Each.get();
			}
		}
	}
	return Overlay && Overlay->Name == Name ? Overlay.get() : nullptr;
}

Line* Player::FindFollower(const Line& Leader) const
{
	for (std::size_t At = 1; At < Tape.size(); ++At)
	{
		if (Tape[At - 1].get() == &Leader)
		{
			return Tape[At].get();
		}
	}
	return nullptr;
}

const Line* Player::GetCurrent() const
{
	return Overlay ? Overlay.get() : !Tape.empty() && Tape[0]->bBegun ? Tape[0].get() : nullptr;
}

bool Player::IsSpeaking() const
{
	bool bAny = !Expected.empty();
	for (const LinePtr& Each : Tape)
	{
		bAny = bAny || !Each->bIdle;
	}
	return bAny;
}

bool Player::HasVoice() const
{
	bool bAny = false;
	for (const LinePtr& Each : Tape)
	{
		bAny = bAny || Each->HasVoice();
	}
	return bAny;
}

double Player::GetHeadS() const
{
	return bPulling ? Most(static_cast<double>(BlockEnd) / OutputRate, Clock.GetNowS()) : Clock.GetNowS();
}

// Beginning and ending

void Player::End(LinePtr Ending, EndReason Reason)
{
	for (std::vector<LinePtr>* Lines : {&Tape, &Expected})
	{
		for (auto At = Lines->begin(); At != Lines->end(); ++At)
		{
			if (*At == Ending)
			{
				Lines->erase(At);
				break;
			}
		}
	}
	if (Ending == Overlay)
	{
		Overlay = nullptr;
	}
	Ending->Reason = Reason;
	// The last report may have said paused, which would leave the daemon waiting for good.
	if (Reason == EndReason::Finished && Ending->bReported && !Ending->bReleased)
	{
		Unreported = Ending;
		bReportDue = true;
	}
	bCut = bCut || (Reason != EndReason::Finished && Ending->HasVoice());
	if (!Ending->bIdle)
	{
		Events.emplace_back(EventKind::LineEnded, std::move(Ending));
	}
}

template <typename Test> void Player::EndAll(EndReason Reason, Test Matches)
{
	std::vector<LinePtr> Lines = Tape;
	Lines.insert(Lines.begin(), Overlay);
	Lines.insert(Lines.end(), Expected.begin(), Expected.end());
	for (const LinePtr& Each : Lines)
	{
		if (Each && Matches(*Each))
		{
			End(Each, Each->Reason == EndReason::Finished ? Reason : Each->Reason);
		}
	}
}

void Player::Expect(std::string_view Name) { Expected.push_back(std::make_shared<Line>(Name)); }

void Player::Interrupt()
{
	const PlayerLock Lock(Mutex);
	EndAll(EndReason::Interrupted, [](const Line& Each) { return !Each.bIdle; });
}

void Player::Drop(EndReason Reason, std::string_view Name)
{
	const PlayerLock Lock(Mutex);
	EndAll(Reason, [&](const Line& Each) { return Name.empty() ? &Each != Overlay.get() : Each.Name == Name; });
}

void Player::Play(std::string_view Name, std::shared_ptr<const Clip> Baked)
{
	Interrupt();
	Overlay = std::make_shared<Line>(Name, std::move(Baked));
	Overlay->bScheduled = true;
	Overlay->OriginS = GetHeardS();
}

bool Player::SetHostPosition(std::string_view Name, double PositionS)
{
	const PlayerLock Lock(Mutex);
	Line* Found = Find(Name);
	if (Found && IsFinite(PositionS))
	{
		Found->Relayed = {};
		Found->Host.Read(Clamped(PositionS, -Timing::LongestS, Timing::LongestS));
	}
	return Found != nullptr;
}

void Player::SetPaused(bool bInPaused)
{
	const PlayerLock Lock(Mutex);
	bReportDue = bReportDue || bInPaused != bPaused;
	bPaused = bInPaused;
}

// From the daemon

void Player::Receive(const Value& Item, const std::vector<int>& BoneOrder)
{
	const PlayerLock Lock(Mutex);
	const std::string_view Type = Item["type"].AsText(), Name = Item["line"].AsText();
	if (Type == "started")
	{
		Start(Item);
		return;
	}
	LinePtr Found;
	for (const LinePtr& Each : Tape)
	{
		Found = Each->Name == Name ? Each : Found;
	}
	if (Type == "ended")
	{
		const std::string_view Why = Item["reason"].AsText();
		const EndReason Reason =
			Why == "finished" ? EndReason::Finished : Why == "interrupted" ? EndReason::Interrupted : EndReason::Failed;
		if (!Found || !Found->bScheduled || (!Found->bBegun && Reason != EndReason::Finished))
		{
			EndAll(Reason, [&](const Line& Each) { return Each.Name == Name; });
			return;
		}
		Found->bComplete = Found->bReleased = true;
		Found->Reason = Reason;
		Found->Relayed.Resume();
		if (Reason != EndReason::Finished)
		{
			const double PlayedS = Least(Item["played_s"].AsNumber(), GetHeadS() - Found->OriginS);
			Found->EndS = Least(Found->EndS, Most(PlayedS, Found->PositionS));
			bCut = bCut || Found->HasVoice();
		}
	}
	else if (Found && Type == "frames")
	{
		TakeFrames(Found, Item, BoneOrder);
	}
	else if (Found && Type == "words")
	{
		Found->Text = Item["text"].GetKind() == Value::Kind::Text ? Item["text"].AsText() : Found->Text;
		Found->Words.clear();
		for (Value Rows = Item["words"]; Rows.Remaining() > 0;)
		{
			Value Row = Rows.Pop();
			Found->Words.push_back({std::string(Row.Pop().AsText()), Row.Pop().AsNumber(), Row.Pop().AsNumber()});
		}
	}
	else if (Found && Type == "cue")
	{
		Found->AddCue({std::string(Item["gesture"].AsText()), Item["stroke_s"].AsNumber()});
	}
	else if (Found && Type == "clock" && Found->bMuted && !Found->IsHostedHere())
	{
		TakeClock(*Found, Item);
	}
}

void Player::TakeClock(Line& Muted, const Value& Item)
{
	const double PositionS = Clamped(Item["position_s"].AsNumber(Muted.PositionS), -Timing::LongestS, Timing::LongestS);
	if (Item["owned"].AsBool() && !Muted.Relayed.IsUsed())
	{
		Muted.Relayed.Start(Muted.bBegun ? Muted.PositionS : PositionS);
	}
	// If the owner leaves, the daemon's own clock goes on from there.
	if (Muted.Relayed.IsUsed())
	{
		Muted.Relayed.Read(PositionS, Item["paused"].AsBool());
	}
}

void Player::Start(const Value& Item)
{
	const std::string_view Name = Item["line"].AsText(), Follows = Item["follows"].AsText();
	LinePtr Started = std::make_shared<Line>(Name);
	for (auto At = Expected.begin(); At != Expected.end(); ++At)
	{
		if ((*At)->Name == Name)
		{
			Started = *At;
			Expected.erase(At);
			break;
		}
	}
	const double Rate = Item["sample_rate"].AsNumber();
	Started->SampleRate = Rate >= 8000 && Rate <= 384000 ? static_cast<int>(Rate) : 0;
	Started->Text = Item["text"].AsText();
	Started->bMuted = !Settings.bPlayAudio;
	Started->bIdle = Item["kind"].AsText() == "idle";
	Started->bFollows = !Tape.empty() && Tape.back()->Name == Follows;
	// The end of a named gesture may come as a line of its own, just after we have interrupted to play a clip.
	if (Overlay && !Started->bIdle && Item["kind"].AsText() != "gesture")
	{
		End(Overlay, EndReason::Interrupted);
	}
	// We hear a line a little after the daemon's clock has passed it, so its end may still be to come.
	while (!Started->bFollows && !Tape.empty())
	{
		const LinePtr& Last = Tape.back();
		const bool bWhole = Last->bComplete && Last->Reason == EndReason::Finished;
		if (bWhole && !Last->IsHostedHere() && Last->OriginS + Last->EndS < GetHeadS() + Timing::TailS)
		{
			break;
		}
		End(Last, Last->Reason == EndReason::Finished ? EndReason::Interrupted : Last->Reason);
	}
	Tape.push_back(Started);
}

void Player::TakeFrames(const LinePtr& Into, const Value& Item, const std::vector<int>& BoneOrder)
{
	const double Index = Item["index"].AsNumber(-1), Sample = Item["sample"].AsNumber(-1), HadS = Into->EndS;
	if (Into->bComplete || Index < static_cast<double>(Into->GetNextFrame()) || Index > Timing::LongestS * Fps)
	{
		return;
	}
	const bool bSkipped = Index > static_cast<double>(Into->GetNextFrame());
	Into->ForgetPlayed();
	Into->AddFrames(static_cast<std::int64_t>(Index), Item["rotations"].AsBinary(), BoneOrder);
	if (Into->SampleRate > 0 && Sample >= 0 && Sample < Timing::LongestS * Into->SampleRate)
	{
		Into->AddAudio(static_cast<std::int64_t>(Sample), Item["audio"].AsBinary());
		if (Settings.bAudioEvents)
		{
			Event& Piece = Events.emplace_back(EventKind::Audio, Into);
			Piece.Content = Item["audio"].AsBinary();
			Piece.StartS = Sample / Into->SampleRate;
		}
	}
	Into->bComplete = Item["last"].AsBool();

	const double HeadS = Into->HasVoice() ? GetHeadS() : Clock.GetNowS();
	if (const double ShortS = HeadS + Timing::SpareS - Into->OriginS - HadS; Into->bBegun && ShortS > 0)
	{
		TransitS = Least(TransitS + ShortS, Timing::MostTransitS);
		bReportDue = bReportDue || TransitS < Timing::MostTransitS;
	}
	if (bSkipped && !Into->Host.IsUsed())
	{
		Into->PositionS = Index / Fps;
		Into->SkipEvents();
	}
	if (!Into->bScheduled || bSkipped || HeadS > Into->OriginS + HadS)
	{
		Schedule(*Into, bSkipped ? Index / Fps : HadS);
	}
	// The first 250 ms may come in two messages, which is no sign of live audio.
	const bool bFull = Into->bComplete || Into->EndS - Into->ResumeS >= Timing::FullPieceS;
	const double SoonestS = GetHeadS() + Timing::FullLeadS;
	if (bFull && Into == Tape[0] && Into->OriginS + Into->ResumeS > SoonestS)
	{
		Into->OriginS = SoonestS - Into->ResumeS;
		bReportDue = true;
	}
}

void Player::Schedule(Line& Late, double FromS)
{
	double StartS = GetHeadS() + (Late.bFollows && !Late.bScheduled ? 0 : Timing::ThinLeadS);
	for (std::size_t At = 1; At < Tape.size(); ++At)
	{
		if (Tape[At].get() == &Late && Tape[At - 1]->bScheduled)
		{
			StartS = Most(StartS, Tape[At - 1]->OriginS + Tape[At - 1]->EndS);
		}
	}
	Late.ResumeS = FromS;
	Late.OriginS = StartS - FromS;
	Late.bScheduled = bReportDue = true;
}

void Player::ReportClocks(std::string_view Character, std::vector<std::string>& Items)
{
	const PlayerLock Lock(Mutex);
	const auto Report = [&](const Line& Of, double PositionS, bool bStopped)
	{
		ItemWriter Item("clock");
		Item.Text("character", Character).Text("line", Of.Name).Number("position_s", PositionS).Bool("paused", bStopped);
		Items.push_back(std::move(Item.Bytes));
	};
	bReportDue = false;
	if (const LinePtr Finished = std::move(Unreported))
	{
		Report(*Finished, Finished->EndS, false);
	}
	for (const std::vector<LinePtr>* Lines : {&Tape, &Expected})
	{
		for (const LinePtr& Each : *Lines)
		{
			// The daemon keeps 250 ms ahead of this, so it is where the sound is taken and not where it is heard.
			const bool bHosted = Each->Host.IsUsed();
			const double TakenS = Least(GetHeadS() - Each->OriginS + TransitS, Each->EndS);
			const bool bYields = Each->bMuted && !Each->bReported && !bPaused && Each->PositionS < Timing::YieldS;
			if (!Each->Relayed.IsUsed() && (bHosted || (Each->bScheduled && !bYields)))
			{
				Each->bReported = true;
				Report(*Each, bHosted ? Each->Host.GetNowS() : TakenS, bPaused || Each->Host.IsStopped());
			}
		}
	}
}

// Playing

void Player::Pull(std::int16_t* Out, int Count)
{
	std::memset(Out, 0, sizeof *Out * static_cast<std::size_t>(Count));
	const PlayerLock Lock(Mutex);
	if (bPaused || !bPullable)
	{
		return;
	}
	if (!bPulling)
	{
		// Sound that is slow to start holds the motion back, instead of losing its first syllable.
		const Line* First = Tape.empty() || !Tape[0]->bScheduled || !Tape[0]->HasVoice() ? nullptr : Tape[0].get();
		const double LateS = First ? Clock.GetNowS() - First->OriginS - First->ResumeS : 0;
		BlockEnd = std::llround((Clock.GetNowS() - (LateS > 0 && LateS < Timing::StalledS ? LateS : 0)) * OutputRate);
	}
	bPulling = true;
	SincePullS = 0;
	BlockStart = BlockEnd;
	BlockEnd += Count;
	for (const LinePtr& Each : Tape)
	{
		if (Each->bScheduled && Each->HasVoice())
		{
			Each->Render(BlockStart, Out, Count);
		}
	}
	for (int At = 0; bCut && At < Count && Out[At] == 0; ++At)
	{
		Out[At] = static_cast<std::int16_t>(LastSample *= 0.98f);
	}
	LastSample = Count > 0 ? static_cast<float>(Out[Count - 1]) : LastSample;
	bCut = false;
}

void Player::SetPullable(bool bInPullable)
{
	const PlayerLock Lock(Mutex);
	bPullable = bInPullable;
	bPulling = bPulling && bPullable;
}

void Player::AdvanceClocks(double DeltaS)
{
	bPulling = bPulling && SincePullS < Timing::StalledS;
	SincePullS += DeltaS;
	if (bPulling)
	{
		Clock.Advance(DeltaS, static_cast<double>(BlockStart) / OutputRate);
	}
	else
	{
		Clock.Advance(DeltaS);
	}

	const auto FollowHost = [&](Line& Each)
	{
		if (Each.Host.IsUsed() && Each.Host.Advance(DeltaS))
		{
			Each.PositionS = Most(Each.Host.GetNowS(), 0.0);
			Each.SkipEvents();
			bReportDue = true;
		}
		Each.OriginS = Each.Host.IsUsed() ? GetHeardS() - Each.Host.GetNowS() : Each.OriginS;
	};
	if (Overlay)
	{
		FollowHost(*Overlay);
	}
	for (const LinePtr& Each : Expected)
	{
		FollowHost(*Each);
	}
	const Line* Leader = nullptr;
	for (const LinePtr& Each : Tape)
	{
		Each->OriginS = Leader ? Leader->OriginS + Leader->EndS : Each->OriginS;
		FollowHost(*Each);
		Leader = Leader || Each->Host.IsUsed() ? Each.get() : nullptr;
		// The daemon's clock cannot pass what it has sent, so it takes many reports to catch up with a seek.
		bReportDue = bReportDue || (Each->IsHostedHere() && !Each->bComplete && Each->Host.GetNowS() > Each->EndS);
	}
}

bool Player::IsDue(const Line& Each) const
{
	return Each.bScheduled && (Each.bBegun || GetHeardS() - Each.OriginS >= (Each.Host.IsUsed() ? 0 : Each.ResumeS));
}

void Player::Step(const LinePtr& Each, double DeltaS)
{
	if (!Each->bBegun && !Each->bIdle)
	{
		Events.emplace_back(EventKind::LineStarted, Each);
	}
	Each->bBegun = true;
	if (Each->Host.IsUsed())
	{
		Each->PositionS = Clamped(Each->Host.GetNowS(), 0.0, Each->EndS);
	}
	else
	{
		// After running dry, what was pulled before the wait is still being heard.
		const double ReachedS = Most(GetHeardS() - Each->OriginS, Least(Each->PositionS + DeltaS, Each->ResumeS));
		Each->PositionS = Most(Each->PositionS, Least(ReachedS, Each->EndS));
	}
	while (!Each->bIdle && Each->WordsFired < Each->Words.size() && Each->Words[Each->WordsFired].StartS <= Each->PositionS)
	{
		Events.emplace_back(EventKind::Word, Each, Each->WordsFired++);
	}
	while (!Each->bIdle && Each->CuesFired < Each->Cues.size() && Each->Cues[Each->CuesFired].StrokeS <= Each->PositionS)
	{
		Events.emplace_back(EventKind::Gesture, Each, Each->CuesFired++);
	}
}

void Player::Advance(double DeltaS)
{
	const PlayerLock Lock(Mutex);
	DeltaS = Clamped(DeltaS, 0.0, Timing::LongestS);
	// Another program does not wait for our pause.
	for (const LinePtr& Each : Tape)
	{
		if (Each->Relayed.IsUsed())
		{
			Each->Relayed.Advance(DeltaS);
			Each->Host.Read(Each->Relayed.GetNowS());
		}
	}
	if (bPaused)
	{
		return;
	}
	AdvanceClocks(DeltaS);
	if (Overlay && IsDue(*Overlay))
	{
		Step(Overlay, DeltaS);
		if (Overlay->IsOver())
		{
			End(Overlay, EndReason::Finished);
		}
	}
	while (!Tape.empty())
	{
		const Line* Next = FindFollower(*Tape[0]);
		const bool bOvertaken = Next && IsDue(*Next);
		if (!bOvertaken && !IsDue(*Tape[0]))
		{
			break;
		}
		Step(Tape[0], DeltaS);
		if (!bOvertaken && !Tape[0]->IsOver())
		{
			break;
		}
		End(Tape[0], Tape[0]->Reason);
	}

	LinePtr Current = Overlay ? Overlay : Tape.empty() ? nullptr : Tape[0];
	// A line that is about to begin keeps the arms where they are.
	const bool bImminent = Current && !Current->bBegun && !Current->IsHostedHere();
	Current = Current && Current->bBegun ? Current : nullptr;
	const float Delta = static_cast<float>(DeltaS), FadeS = Current ? Settings.FadeInS : Settings.FadeOutS;
	const float Change = bImminent ? 0 : FadeS > 0 ? Delta / FadeS : 1;
	Display.Advance(Delta, Current, Current ? FindFollower(*Current) : nullptr, Current ? Change : -Change);
}
} // namespace Kinesic
