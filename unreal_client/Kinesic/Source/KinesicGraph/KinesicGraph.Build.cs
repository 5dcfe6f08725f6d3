using UnrealBuildTool;

public class KinesicGraph : ModuleRules
{
	public KinesicGraph(ReadOnlyTargetRules Target) : base(Target)
	{
		PCHUsage = PCHUsageMode.UseExplicitOrSharedPCHs;
		PublicDependencyModuleNames.AddRange(new[] { "Core", "CoreUObject", "Engine", "Kinesic", "AnimGraph", "BlueprintGraph" });
	}
}
