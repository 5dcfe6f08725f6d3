#include "KinesicDaemonProcess.h"

#include "HAL/PlatformMisc.h"
#include "KinesicText.h"
#include "Misc/Paths.h"

#if PLATFORM_DESKTOP

FKinesicDaemonProcess::FKinesicDaemonProcess(const FString& Executable, const FString& Arguments, const FString& Token)
{
	// Windows' "Copy as path" adds quotes.
	const FString Project = FPaths::ConvertRelativePathToFull(FPaths::ProjectDir());
	const FString Path = FPaths::ConvertRelativePathToFull(Project, Executable.TrimStartAndEnd().TrimQuotes());
	const FString Line = FString(TEXT("serve --port 0 --exit-with-parent ")) + Arguments;
	if (FPlatformProcess::CreatePipe(PipeOut, PipeIn))
	{
		// Any program can read a command line, so the daemon inherits its token instead.
		const FString Before = FPlatformMisc::GetEnvironmentVariable(TEXT("KINESIC_TOKEN"));
		FPlatformMisc::SetEnvironmentVar(TEXT("KINESIC_TOKEN"), *Token);
		Process = FPlatformProcess::CreateProc(*Path, *Line, false, true, true, nullptr, 0, nullptr, PipeIn);
		FPlatformMisc::SetEnvironmentVar(TEXT("KINESIC_TOKEN"), *Before);
	}
	if (!Process.IsValid())
	{
		Output = FString(TEXT("cannot run ")) + Path;
	}
}

FKinesicDaemonProcess::~FKinesicDaemonProcess()
{
	if (Process.IsValid())
	{
		// On Windows the executable is a launcher, and the daemon is its child.
		FPlatformProcess::TerminateProc(Process, PLATFORM_WINDOWS != 0);
		FPlatformProcess::CloseProc(Process);
	}
	FPlatformProcess::ClosePipe(PipeOut, PipeIn);
}

bool FKinesicDaemonProcess::Poll()
{
	if (!Process.IsValid())
	{
		return false;
	}
	const bool bRunning = FPlatformProcess::IsProcRunning(Process);
	Output += FPlatformProcess::ReadPipe(PipeOut);
	if (Url.IsEmpty())
	{
		const std::string Printed = Kinesic::ToUtf8(Output);
		const std::size_t Start = Printed.find("ws://"), End = Printed.find_first_of(" ,\r\n", Start);
		Url = End == std::string::npos ? FString() : Kinesic::ToUnreal(Printed.substr(Start, End - Start));
	}
	constexpr int32 KeptCharacters = 2000;
	if (Output.Len() > KeptCharacters)
	{
		Output = Output.Right(KeptCharacters);
	}
	return bRunning;
}

#else

FKinesicDaemonProcess::FKinesicDaemonProcess(const FString& Executable, const FString& Arguments, const FString& Token)
	: Output(TEXT("this platform cannot start programs"))
{
}

FKinesicDaemonProcess::~FKinesicDaemonProcess() = default;

bool FKinesicDaemonProcess::Poll()
{
	return false;
}

#endif
