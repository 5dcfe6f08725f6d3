using UnrealBuildTool;

public class Kinesic : ModuleRules
{
	public Kinesic(ReadOnlyTargetRules Target) : base(Target)
	{
		PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
		PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "DeveloperSettings" });
		// A class that derives from a sound inherits an interface from AudioExtensions, and must link to it.
		PrivateDependencyModuleNames.AddRange(new[] { "AnimationCore", "AudioExtensions", "SignalProcessing", "WebSockets" });
	}
}
