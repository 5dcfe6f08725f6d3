#pragma once

#include "CoreMinimal.h"
#include "KinesicCore/Session.h"

class FKinesicDaemonProcess;
class IWebSocket;

/** A session, with the socket that carries it and perhaps the daemon at its other end. Game thread only. */
class FKinesicLink
{
public:
	FKinesicLink();
	~FKinesicLink();

	/** An empty address disconnects. */
	void Connect(const FString& InUrl, const FString& InToken);
	void StartDaemon(const FString& Executable, const FString& Arguments);
	void StopDaemon();
	void Tick(double DeltaS);

	Kinesic::Session Session{std::string()};

private:
	void OpenSocket();
	void DropSocket();
	void HandleOpened();
	void HandleBytes(const void* Data, SIZE_T Size, bool bLastFragment);
	void HandleError(const FString& Error);
	void HandleClosed(int32 Code, const FString& Reason, bool bClean);

	FString Url, Token;
	TSharedPtr<IWebSocket> Socket;
	std::unique_ptr<FKinesicDaemonProcess> Daemon;
	std::string Fragments;
	/** A socket is not dropped from within its own events. */
	bool bSocketDead = false;
	bool bWarned = false;
};
