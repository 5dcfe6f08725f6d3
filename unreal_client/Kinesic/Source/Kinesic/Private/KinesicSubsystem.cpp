#include "KinesicSubsystem.h"

#include "KinesicLink.h"
#include "KinesicSettings.h"
#include "KinesicText.h"

void UKinesicSubsystem::Initialize(FSubsystemCollectionBase& Collection)
{
	Super::Initialize(Collection);
	const UKinesicSettings* Settings = GetDefault<UKinesicSettings>();
	Link = std::make_shared<FKinesicLink>();
	Link->Connect(Settings->Url, Settings->Token);
#if PLATFORM_DESKTOP
	if (!Settings->DaemonExecutable.IsEmpty())
	{
		Link->StartDaemon(Settings->DaemonExecutable, Settings->DaemonArguments);
	}
#endif
	// This ticker runs on while the game is paused or between levels.
	Ticker = FTSTicker::GetCoreTicker().AddTicker(FTickerDelegate::CreateUObject(this, &UKinesicSubsystem::Tick));
}

void UKinesicSubsystem::Deinitialize()
{
	FTSTicker::RemoveTicker(Ticker);
	// The characters have just left, and the daemon has yet to hear of it.
	if (IsConnected())
	{
		Link->Tick(0);
	}
	Link = nullptr;
	Super::Deinitialize();
}

bool UKinesicSubsystem::Tick(float DeltaS)
{
	Link->Tick(DeltaS);
	std::vector<Kinesic::Event> Events;
	Events.swap(Link->Session.Events);
	for (const Kinesic::Event& Event : Events)
	{
		if (Event.Kind == Kinesic::EventKind::Error)
		{
			const FString Message = Kinesic::ToUnreal(Event.Content);
			UE_LOG(LogKinesic, Error, TEXT("%s"), *Message);
			OnError.Broadcast(Kinesic::ToUnreal(Event.Code), Message);
		}
		else
		{
			(Event.Kind == Kinesic::EventKind::Connected ? OnConnected : OnDisconnected).Broadcast();
		}
	}
	return true;
}

void UKinesicSubsystem::Connect(const FString& Url, const FString& Token)
{
	if (Link)
	{
		Link->Connect(Url, Token);
	}
}

void UKinesicSubsystem::StartDaemon(const FString& Executable, const FString& Arguments)
{
	if (Link)
	{
		Link->StartDaemon(Executable, Arguments);
	}
}

void UKinesicSubsystem::StopDaemon()
{
	if (Link)
	{
		Link->StopDaemon();
	}
}

bool UKinesicSubsystem::IsConnected() const
{
	return Link && Link->Session.IsConnected();
}

static TArray<FString> ToUnrealNames(const std::vector<std::string>& Names)
{
	TArray<FString> Converted;
	for (const std::string& Name : Names)
	{
		Converted.Add(Kinesic::ToUnreal(Name));
	}
	return Converted;
}

TArray<FString> UKinesicSubsystem::GetGestureNames() const
{
	return Link ? ToUnrealNames(Link->Session.Gestures) : TArray<FString>();
}

TArray<FString> UKinesicSubsystem::GetStyleNames() const
{
	return Link ? ToUnrealNames(Link->Session.Styles) : TArray<FString>();
}

Kinesic::Session* UKinesicSubsystem::GetSession() const
{
	return Link ? &Link->Session : nullptr;
}
