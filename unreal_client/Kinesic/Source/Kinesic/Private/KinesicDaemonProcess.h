#pragma once

#include "CoreMinimal.h"
#include "HAL/PlatformProcess.h"

/** A daemon that the game runs. It stops with this object, and by itself if the game crashes. */
class FKinesicDaemonProcess
{
public:
	FKinesicDaemonProcess(const FString& Executable, const FString& Arguments, const FString& Token);
	FKinesicDaemonProcess(const FKinesicDaemonProcess&) = delete;
	~FKinesicDaemonProcess();

	/** Reads what it has printed, so that it never blocks. Returns whether it is running. */
	bool Poll();

	/** Empty until it is ready. */
	FString Url;
	/** The last of what it printed. */
	FString Output;

private:
#if PLATFORM_DESKTOP
	FProcHandle Process;
	void* PipeOut = nullptr;
	void* PipeIn = nullptr;
#endif
};
