using UnrealBuildTool;

public class KinesicEditor : ModuleRules
{
	public KinesicEditor(ReadOnlyTargetRules Target) : base(Target)
	{
		PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
		PrivateDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "Kinesic", "UnrealEd" });
	}
}
