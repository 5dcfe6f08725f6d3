#include "Session.h"

namespace Kinesic
{
std::shared_ptr<Character> Session::AddCharacter(Subscription Settings)
{
	const std::shared_ptr<Character> Added = Characters.emplace_back(std::make_shared<Character>(std::move(Settings)));
	Added->bConnected = IsConnected();
	if (Link >= State::Open)
	{
		Items.push_back(Added->Subscribe());
	}
	return Added;
}

void Session::RemoveCharacter(const std::shared_ptr<Character>& Leaving)
{
	bool bShared = false;
	std::vector<std::shared_ptr<Character>> Staying;
	for (const std::shared_ptr<Character>& Each : Characters)
	{
		if (Each != Leaving)
		{
			Staying.push_back(Each);
			bShared = bShared || Each->GetName() == Leaving->GetName();
		}
	}
	if (Link >= State::Open && !Leaving->bRetry)
	{
		Leaving->Leave(Items);
		if (!bShared)
		{
			Items.push_back(Leaving->NewItem("leave").Bytes);
		}
	}
	Characters = std::move(Staying);
}

void Session::Opened()
{
	if (Link == State::Refused)
	{
		return;
	}
	Link = State::Open;
	SilenceS = SincePingS = 0;
	ItemWriter Hello("hello");
	Hello.Integer("version", 1).Text("client", ClientName);
	Items = {Token.empty() ? Hello.Bytes : Hello.Text("token", Token).Bytes};
	for (const std::shared_ptr<Character>& Each : Characters)
	{
		Items.push_back(Each->Subscribe());
	}
}

void Session::Closed()
{
	constexpr double LastRetryS = 4;
	if (IsConnected())
	{
		Events.emplace_back(EventKind::Disconnected);
		for (const std::shared_ptr<Character>& Each : Characters)
		{
			Each->Lose();
		}
	}
	if (WantsSocket())
	{
		Link = State::Waiting;
		WaitS = RetryS;
		RetryS = Least(2 * RetryS, LastRetryS);
		Items.clear();
	}
}

void Session::Restart(std::string InToken)
{
	Closed();
	Token = std::move(InToken);
	Link = State::Connecting;
	RetryS = FirstRetryS;
	SilenceS = 0;
}

void Session::Welcome(const Value& Item)
{
	const auto Names = [](Value List)
	{
		std::vector<std::string> Texts;
		while (List.Remaining() > 0)
		{
			Texts.emplace_back(List.Pop().AsText());
		}
		return Texts;
	};
	Gestures = Names(Item["gestures"]);
	Styles = Names(Item["styles"]);
	BoneOrder.clear();
	for (const std::string& Name : Names(Item["bones"]))
	{
		BoneOrder.push_back(Bones::Find(Name));
	}
	Link = State::Welcomed;
	RetryS = FirstRetryS;
	Events.emplace_back(EventKind::Connected);
	for (const std::shared_ptr<Character>& Each : Characters)
	{
		Each->bConnected = true;
	}
}

void Session::Receive(std::string_view Message)
{
	Value List = ParseMessage(Message.size() <= MaxMessageBytes ? Message : std::string_view());
	if (List.GetKind() == Value::Kind::Invalid)
	{
		Events.push_back(Event::Problem(EventKind::Error, "protocol", "a message came that is not Kinesic's"));
		return;
	}
	SilenceS = 0;
	while (List.Remaining() > 0 && Link >= State::Open)
	{
		const Value Item = List.Pop();
		const std::string_view Type = Item["type"].AsText(), Name = Item["character"].AsText();
		bool bDelivered = false;
		for (const std::shared_ptr<Character>& Each : Characters)
		{
			if (IsConnected() && Each->GetName() == Name)
			{
				Each->Receive(Item, BoneOrder);
				bDelivered = true;
			}
		}
		if (Type == "welcome" && !IsConnected())
		{
			Welcome(Item);
		}
		else if (Type == "error" && !bDelivered)
		{
			const std::string_view Code = Item["code"].AsText();
			Events.push_back(Event::Problem(EventKind::Error, Code, Item["message"].AsText()));
			if (Item["fatal"].AsBool())
			{
				Closed();
				Link = Code == "token" || Code == "version" ? State::Refused : Link;
			}
		}
	}
}

std::vector<std::string> Session::Tick(double DeltaS)
{
	constexpr double SendEveryS = 0.05, ReportEveryS = 0.25, PingEveryS = 15, OpenWithinS = 10, LostAfterS = 40;
	// A long frame, as when a level loads, is our silence and not the daemon's.
	SilenceS += Least(DeltaS, 0.25);
	if (WantsSocket() && SilenceS > (IsConnected() ? LostAfterS : OpenWithinS))
	{
		Closed();
	}
	else if (Link == State::Waiting && (WaitS -= DeltaS) <= 0)
	{
		Link = State::Connecting;
		SilenceS = 0;
	}
	if (!IsConnected())
	{
		for (const std::shared_ptr<Character>& Each : Characters)
		{
			Each->Wait(DeltaS, Link == State::Refused);
		}
		return Flush();
	}

	SinceSendS += DeltaS;
	SinceReportS += DeltaS;
	if ((SincePingS += DeltaS) >= PingEveryS)
	{
		SincePingS = 0;
		Items.push_back(ItemWriter("ping").Bytes);
	}
	// Unreal's socket thread sends one message in each of its 30 passes a second.
	bool bSend = SinceSendS >= SendEveryS || !Items.empty();
	for (const std::shared_ptr<Character>& Each : Characters)
	{
		Each->UntilRetryS -= DeltaS;
		bSend = bSend || Each->bUrgent;
	}
	if (!bSend)
	{
		return {};
	}
	for (const std::shared_ptr<Character>& Each : Characters)
	{
		Each->Collect(Items);
		if (SinceReportS >= ReportEveryS || Each->Playback->bReportDue)
		{
			Each->Playback->ReportClocks(Each->GetName(), Items);
		}
	}
	SinceReportS = SinceReportS >= ReportEveryS ? 0 : SinceReportS;
	SinceSendS = Items.empty() ? SinceSendS : 0;
	return Flush();
}

std::vector<std::string> Session::Flush()
{
	constexpr std::size_t MostBytes = 1 << 20, MostItems = 4096;
	std::vector<std::string> Messages;
	for (std::size_t At = 0; At < Items.size();)
	{
		std::string Body;
		const std::size_t First = At;
		while (At < Items.size() && At - First < MostItems && Body.size() < MostBytes)
		{
			Body += Items[At++];
		}
		PackArrayHead(Messages.emplace_back(), At - First);
		Messages.back() += Body;
	}
	Items.clear();
	return Messages;
}
} // namespace Kinesic
