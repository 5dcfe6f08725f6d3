#include "KinesicLink.h"

#include "IWebSocket.h"
#include "KinesicDaemonProcess.h"
#include "KinesicText.h"
#include "Modules/ModuleManager.h"
#include "WebSocketsModule.h"

FKinesicLink::FKinesicLink() = default;

FKinesicLink::~FKinesicLink()
{
	DropSocket();
}

void FKinesicLink::Connect(const FString& InUrl, const FString& InToken)
{
	DropSocket();
	Url = InUrl.TrimStartAndEnd();
	Token = InToken;
	bWarned = false;
	Session.Restart(Kinesic::ToUtf8(Token));
}

void FKinesicLink::StartDaemon(const FString& Executable, const FString& Arguments)
{
	Connect(FString(), Token);
	Daemon = std::make_unique<FKinesicDaemonProcess>(Executable, Arguments, Token);
}

void FKinesicLink::StopDaemon()
{
	if (Daemon && Url == Daemon->Url)
	{
		Connect(FString(), Token);
	}
	Daemon = nullptr;
}

void FKinesicLink::Tick(double DeltaS)
{
	if (Daemon)
	{
		const bool bWasReady = !Daemon->Url.IsEmpty();
		if (!Daemon->Poll())
		{
			const std::string Message = "the daemon has stopped: " + Kinesic::ToUtf8(Daemon->Output);
			Session.Events.push_back(Kinesic::Event::Problem(Kinesic::EventKind::Error, "daemon", Message));
			StopDaemon();
		}
		else if (!bWasReady && !Daemon->Url.IsEmpty())
		{
			Connect(Daemon->Url, Token);
		}
	}
	if (Socket.IsValid() && (bSocketDead || !Session.WantsSocket()))
	{
		DropSocket();
		Session.Closed();
	}
	for (const std::string& Message : Session.Tick(DeltaS))
	{
		Socket->Send(Message.data(), Message.size(), true);
	}
	if (!Socket.IsValid() && Session.WantsSocket() && !Url.IsEmpty())
	{
		OpenSocket();
	}
}

void FKinesicLink::OpenSocket()
{
	Socket = FModuleManager::LoadModuleChecked<FWebSocketsModule>(TEXT("WebSockets")).CreateWebSocket(Url);
	Socket->OnConnected().AddRaw(this, &FKinesicLink::HandleOpened);
	Socket->OnBinaryMessage().AddRaw(this, &FKinesicLink::HandleBytes);
	Socket->OnConnectionError().AddRaw(this, &FKinesicLink::HandleError);
	Socket->OnClosed().AddRaw(this, &FKinesicLink::HandleClosed);
	Socket->Connect();
}

void FKinesicLink::DropSocket()
{
	if (Socket.IsValid())
	{
		Socket->OnConnected().RemoveAll(this);
		Socket->OnBinaryMessage().RemoveAll(this);
		Socket->OnConnectionError().RemoveAll(this);
		Socket->OnClosed().RemoveAll(this);
		if (!bSocketDead)
		{
			Socket->Close();
		}
		Socket.Reset();
	}
	Fragments.clear();
	bSocketDead = false;
}

void FKinesicLink::HandleOpened()
{
	bWarned = false;
	Session.Opened();
}

void FKinesicLink::HandleBytes(const void* Data, SIZE_T Size, bool bLastFragment)
{
	// The session refuses a message that is too long, so the rest of one need not be kept.
	if (Fragments.size() <= Kinesic::Session::MaxMessageBytes)
	{
		Fragments.append(static_cast<const char*>(Data), Size);
	}
	if (bLastFragment)
	{
		Session.Receive(Fragments);
		Fragments.clear();
	}
}

void FKinesicLink::HandleError(const FString& Error)
{
	if (!bWarned)
	{
		UE_LOG(LogKinesic, Warning, TEXT("No daemon answers at %s (%s). Is `kinesic serve` running?"), *Url, *Error);
	}
	bSocketDead = bWarned = true;
}

void FKinesicLink::HandleClosed(int32 Code, const FString& Reason, bool bClean)
{
	bSocketDead = true;
}
